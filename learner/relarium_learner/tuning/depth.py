"""Finds a fan-out for the number of layers that a trial was given."""

from contextlib import suppress

import numpy as np
import torch

from relarium_learner.problem import Rows
from relarium_learner.sampling.fan_out import CANDIDATES, DEEPEST, EDGE_CELLS, cells
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.plan import make_plan
from relarium_learner.sampling.reach import Reach, TooWideError
from relarium_learner.training.recipe import Recipe
from relarium_learner.tuning.space import Choice

MOST_GROWTH = 8
"""A larger batch may cost up to this many usual steps. Beyond that, its fan-out narrows."""


def fitting_fan_out(feed: Feed, rows: Rows, choice: Choice, seed: int) -> tuple[int, ...]:
    """The first candidate under which a batch of those rows is cheap enough, or else the last."""
    if not (depth := choice.layers):
        return ()
    recipe = Recipe()
    growth = min(max(choice.batch / recipe.batch_size(len(rows)), 1), MOST_GROWTH)
    most_cells = recipe.cells_per_step * growth * max(depth / DEEPEST, 1)
    random = np.random.default_rng(seed)
    seeds = torch.from_numpy(random.choice(rows, min(choice.batch, len(rows)), replace=False))
    draws = torch.Generator(feed.device).manual_seed(int(random.integers(2**62)))
    for limits in _candidates(depth):
        with suppress(TooWideError):
            reach = Reach(limits, most_edges=int(most_cells / EDGE_CELLS))
            batch = feed.sample(seeds.to(feed.device), reach, draws)
            work = cells(feed.layout, make_plan(batch, feed.layout, is_lifted=True))
            if work + EDGE_CELLS * len(batch.links) <= most_cells:
                break
    return limits


def _candidates(depth: int) -> list[tuple[int, ...]]:
    """The usual ones, cut or continued. A limit of 0 still follows keys to parents."""
    wide = [limits + limits[-1:] * depth for limits in CANDIDATES if len(limits) == DEEPEST]
    narrow = [limits + (0,) * depth for limits in CANDIDATES]
    ordered = [limits for limits in wide if limits[-1]] + narrow
    return list(dict.fromkeys(limits[:depth] for limits in ordered))
