"""Chooses how far and how wide to sample, from the shape of the data and not from the clock."""

import numpy as np

from relarium_learner.data.graph import Graph
from relarium_learner.problem import Rows
from relarium_learner.sampling.plan import Plan
from relarium_learner.sampling.sampler import Sampler

CANDIDATES = (
    (32, 16, 16),
    (32, 8, 8),
    (32, 4, 4),
    (32, 16),
    (32, 8),
    (16, 4),
    (16, 2),
    (16, 1),
    (16, 0),
    (32,),
    (16,),
    (8,),
    (4,),
    (2,),
)
"""In order of preference."""

CALL_CELLS = 150
"""The fixed cost of running one module, as the number of cells that take as long."""


def choose_fan_out(
    graph: Graph, sampler: Sampler, seeds: Rows, most_cells: int, random: np.random.Generator
) -> tuple[int, ...]:
    """The first candidate under which a batch like `seeds` is cheap enough, or else the last."""
    for fan_out in CANDIDATES:
        plan = sampler.sample(seeds, fan_out, random)
        reaches_further = plan.layers[0].outputs != {t: len(r) for t, r in plan.rows.items()}
        if (reaches_further or len(fan_out) == 1) and cells(graph, plan) <= most_cells:
            break
    return fan_out


def cells(graph: Graph, plan: Plan) -> float:
    """The work in a plan. Its unit is one column of one row passing through one module."""
    width = {table: shape.columns for table, shape in graph.shapes.items()}
    inputs = {table: len(rows) for table, rows in plan.rows.items()}
    total = 0.0
    for layer in plan.layers:
        for table, rows in inputs.items():
            total += CALL_CELLS + rows * width[table] * (1 + width[table] / 64)
        for table, rows in layer.outputs.items():
            total += CALL_CELLS + rows * width[table] / 2
        for edges in layer.edges:
            queries, keys = width[edges.link.receiver], width[edges.link.sender]
            total += CALL_CELLS + len(edges.senders) * ((queries + keys) / 4 + queries * keys / 64)
        inputs = layer.outputs
    return total
