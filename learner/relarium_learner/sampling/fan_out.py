"""Chooses how far and how wide to sample, from the shape of the data and not from the clock."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from relarium_learner.data.layout import Layout
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.plan import Plan, make_plan
from relarium_learner.sampling.reach import Method, Reach, TooWideError

CANDIDATES = (
    (32, 16, 16),
    (32, 8, 8),
    (32, 4, 4),
    (32, 16, 0),
    (32, 4, 0),
    (16, 2, 0),
    (32, 16),
    (16, 0, 0),
    (16, 2),
    (16, 0),
    (32,),
    (16,),
    (8,),
    (4,),
    (2,),
)
"""In order of preference."""
DEEPEST = len(CANDIDATES[0])

EDGE_CELLS = 0.15
"""To sample and plan one edge takes as long as this many cells."""


def choose_reach(
    feed: Feed,
    seeds: Tensor,
    method: Method,
    most_cells: float,
    random: torch.Generator,
    depth: int | None = None,
) -> Reach:
    """The first candidate under which a batch like `seeds` is cheap enough, or else the last."""
    for limits in CANDIDATES if depth is None else _of_depth(depth):
        reach = Reach(limits, method)
        with suppress(TooWideError):
            batch = feed.sample(
                seeds, replace(reach, most_edges=int(most_cells / EDGE_CELLS)), random
            )
            if depth is None and len(limits) > 1 and batch.reached[-1] == batch.reached[-2]:
                continue
            work = cells(feed.layout, make_plan(batch, feed.layout, is_lifted=True))
            if work + EDGE_CELLS * len(batch.links) <= most_cells:
                break
    return reach


def _of_depth(depth: int) -> list[tuple[int, ...]]:
    """The candidates, cut or continued. A limit of 0 still follows keys to parents."""
    wide = [limits + limits[-1:] * depth for limits in CANDIDATES if len(limits) == DEEPEST]
    narrow = [limits + (0,) * depth for limits in CANDIDATES]
    ordered = [limits for limits in wide if limits[-1]] + narrow
    return list(dict.fromkeys(limits[:depth] for limits in ordered))


def cells(layout: Layout, plan: Plan) -> float:
    """The work in a plan. Its unit is one column of one row passing through one module."""
    width = np.array([shape.columns for shape in layout.shapes])
    keys = width[[link.sender for link in layout.links]]
    queries = np.where(keys > 1, width[[link.receiver for link in layout.links]], 1)
    total, inputs = 0.0, plan.inputs
    for layer in plan.layers:
        total += inputs.sizes @ (width * (1 + width / 128)) + layer.outputs.sizes @ width / 2
        total += (layer.senders.sizes @ keys + layer.receivers.sizes @ queries) / 4
        total += layer.edges.groups.sizes @ (queries * (1 / 8 + keys / 128))
        inputs = layer.outputs
    return total
