"""Finds a fan-out for the number of layers that a trial was given."""

import numpy as np
import torch

from relarium_learner.problem import Rows
from relarium_learner.sampling.fan_out import DEEPEST, choose_reach
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.reach import Method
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
    return choose_reach(
        feed, seeds.to(feed.device), Method.NEIGHBOUR, most_cells, draws, depth
    ).limits
