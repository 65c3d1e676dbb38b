"""Our models as they are compared, and their loops. They need torch and Numba alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from relarium_learner.blueprint import instances
from relarium_learner.blueprint.aggregation import Sum
from relarium_learner.blueprint.combination import CrossAttention
from relarium_learner.blueprint.network import Blueprint, Network
from relarium_learner.blueprint.post_combination import AddNorm
from relarium_learner.blueprint.pre_combination import TransformerEncoder
from relarium_learner.blueprint.size import Size
from relarium_learner.data.graph import Graph
from relarium_learner.training.devices import mixed_precision
from relarium_learner.training.loader import Loader, Positions, run_plans
from relarium_learner.training.objective import Loss
from relarium_learner.training.recipe import Recipe
from relarium_learner.training.stepper import Stepper


def as_the_peers(size: Size) -> Blueprint:
    """ReDeLEx's DBFormer has no feed-forward blocks, and sums a row's messages."""
    return replace(
        instances.dbformer(size),
        pre_combination=partial(TransformerEncoder, heads=size.heads, finish=AddNorm),
        combination=partial(CrossAttention, heads=size.heads, aggregation=Sum),
        post_combination=AddNorm,
    )


MODELS = {"dbformer": as_the_peers, "sage": instances.sage, "default": instances.dbformer}


def without_degrees(graph: Graph) -> Graph:
    """The peer has no column for a row's numbers of neighbours."""
    shapes = tuple(replace(shape, degrees=0) for shape in graph.layout.shapes)
    links = tuple(replace(link, degree=None) for link in graph.layout.links)
    return replace(graph, layout=replace(graph.layout, shapes=shapes, links=links))


def training(
    network: Network, loader: Loader, rows: Positions, loss: Loss, has_dropout: bool
) -> Iterator[int]:
    stepper, batches = Stepper(network, Recipe()), loader.epochs(np.arange(len(rows)))
    dropout = Recipe().category_dropout * has_dropout
    for batch, plan in loader.plans(network.plan, rows, batches, dropout=dropout):
        with mixed_precision(loader.device):
            found = loss(network(plan), batch)
        stepper.step(found)
        yield len(batch)


def predicting(network: Network, loader: Loader, rows: Positions) -> Iterator[int]:
    network.eval()
    for planned in loader.plans(network.plan, rows, loader.epochs(np.arange(len(rows)))):
        _, outputs = run_plans(network, [planned])
        yield len(outputs)
