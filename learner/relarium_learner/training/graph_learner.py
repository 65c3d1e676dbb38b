"""Runs a blueprint on a database: from schema detection to a fold's forecast."""

import os

import numpy as np
import torch

from relarium_learner.blueprint.network import Blueprint, Network
from relarium_learner.constant import Constant
from relarium_learner.data.detection import detect
from relarium_learner.data.graph import build_graph
from relarium_learner.learner import Allowance, Forecast
from relarium_learner.problem import Database, Rows, Split
from relarium_learner.sampling.fan_out import choose_fan_out
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.fitting import Fit, Trainer
from relarium_learner.training.objective import objective_of
from relarium_learner.training.recipe import Recipe


class GraphLearner:
    """The graph holds no label, so it is built once and serves every fold."""

    def __init__(self, blueprint: Blueprint, database: Database, seed: int, recipe: Recipe) -> None:
        self._blueprint, self._seed, self._recipe = blueprint, seed, recipe
        self._device = _prepare_device()
        self._graph = build_graph(database, detect(database))
        self._sampler = Sampler(self._graph, self._device, np.random.default_rng(seed))
        self._graph.move_features(self._device)

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        """The mean of as many networks as the time allows, or one network for fixed steps."""
        # Seeded by the fold, so that a fold comes out the same alone as among the others.
        random = np.random.default_rng([self._seed, split.fold])
        torch.manual_seed(int(random.integers(2**62)))
        trainer = self._trainer(split, random)
        fits: list[Fit] = []
        seconds_needed = 0.0
        for held_out in _validation_parts(split, self._recipe, random):
            seconds_left = allowance.seconds_left
            if seconds_left < seconds_needed:
                break
            depth, outputs = len(trainer.fan_out), trainer.objective.outputs
            network = Network(self._blueprint, self._graph, depth, outputs).to(self._device)
            if (fit := trainer.fit(network, held_out, allowance)) is None:
                break
            fits.append(fit)
            if allowance.steps is not None:
                break
            # A network that is cut off early would spoil the mean.
            seconds_needed = 0.75 * (seconds_left - allowance.seconds_left)
        if not fits:
            return Forecast(Constant().forecast(split, allowance).values, {"steps": 0})
        facts = {
            "steps": sum(fit.steps for fit in fits),
            "networks": len(fits),
            "fan_out": trainer.fan_out,
            "validation_loss": round(float(np.mean([fit.validation_loss for fit in fits])), 4),
            "device": self._device.type,
        }
        return Forecast(np.mean([trainer.objective.values(f.outputs) for f in fits], axis=0), facts)

    def _trainer(self, split: Split, random: np.random.Generator) -> Trainer:
        graph, sampler, recipe = self._graph, self._sampler, self._recipe
        trial = random.permutation(split.training_rows)[
            : recipe.batch_size(len(split.training_rows))
        ]
        fan_out = choose_fan_out(graph, sampler, trial, recipe.cells_per_step, random)
        objective = objective_of(split, self._device)
        return Trainer(graph, sampler, fan_out, split, objective, recipe, random)


def _validation_parts(split: Split, recipe: Recipe, random: np.random.Generator) -> list[Rows]:
    """Disjoint sets of positions among the training rows, each spread over the labels' range."""
    order = random.permutation(len(split.training_rows))
    order = order[np.argsort(split.training_labels[order], kind="stable")]
    stride = max(recipe.validation_parts, len(order) // recipe.most_validation_rows)
    parts = min(recipe.validation_parts, len(order))
    return [random.permutation(order[first::stride]) for first in range(parts)]


def _prepare_device() -> torch.device:
    if "OMP_NUM_THREADS" not in os.environ:
        # A step is many small operations. Threads gain little on them, and wait for each other
        # at every one when the machine is busy.
        torch.set_num_threads(1)
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
