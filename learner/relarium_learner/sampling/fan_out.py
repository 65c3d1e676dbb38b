"""Chooses how far and how wide to sample, from the shape of the data and not from the clock."""

from contextlib import suppress
from dataclasses import replace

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

CALL_CELLS = 150
"""The fixed cost of running one module, as the number of cells that take as long."""
EDGE_CELLS = 0.15
"""The same, of sampling and planning one edge."""


def choose_reach(
    feed: Feed, seeds: Tensor, method: Method, most_cells: int, random: torch.Generator
) -> Reach:
    """The first candidate under which a batch like `seeds` is cheap enough, or else the last."""
    for limits in CANDIDATES:
        reach = Reach(limits, method)
        with suppress(TooWideError):
            batch = feed.sample(
                seeds, replace(reach, most_edges=int(most_cells / EDGE_CELLS)), random
            )
            if len(limits) > 1 and batch.reached[-1] == batch.reached[-2]:
                continue
            work = cells(feed.layout, make_plan(batch, feed.layout, is_lifted=True))
            if work + EDGE_CELLS * len(batch.links) <= most_cells:
                break
    return reach


def cells(layout: Layout, plan: Plan) -> float:
    """The work in a plan. Its unit is one column of one row passing through one module."""
    width = [shape.columns for shape in layout.shapes]
    total = 0.0
    for layer in plan.layers:
        for table, rows in layer.counts.items():
            total += CALL_CELLS + len(rows) * width[table] * (1 + width[table] / 128)
        for table, rows in layer.outputs.items():
            total += CALL_CELLS + len(rows) * width[table] / 2
        for part in layer.links:
            link = layout.links[part.link]
            queries, keys = width[link.receiver], width[link.sender]
            total += CALL_CELLS + (len(part.sources) * keys + len(part.targets) * queries) / 4
            total += len(part.edges.senders) * queries * (1 / 8 + keys / 128)
    return total
