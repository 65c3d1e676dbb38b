"""Runs a blueprint on a database: from the graph to a fold's forecast."""

import sys
from dataclasses import replace
from typing import Self

import numpy as np
import torch

from relarium.errors import RelariumError
from relarium_learner.blueprint.network import Blueprint, Network
from relarium_learner.constant import Constant, prior
from relarium_learner.data.cache import cached_graph
from relarium_learner.data.codebook import Codebook
from relarium_learner.learner import Allowance, Forecast
from relarium_learner.options import Options
from relarium_learner.problem import Database, Rows, Split
from relarium_learner.sampling.fan_out import DEEPEST, choose_reach
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.devices import place, prepare_device
from relarium_learner.training.ensemble import Ensemble
from relarium_learner.training.fitting import Fit, Trainer, Watcher, validation_parts
from relarium_learner.training.loader import Loader
from relarium_learner.training.objective import Loss, Objective
from relarium_learner.training.pretraining import pretrain


def hops_needed(blueprint: Blueprint, options: Options) -> int:
    if blueprint.combination is None:
        return 0
    return options.reach.depth if isinstance(options.reach, Reach) else DEEPEST


class GraphLearner:
    """The graph holds no label, so it is built once and serves every fold."""

    def __init__(
        self, blueprint: Blueprint, codebook: Codebook, feed: Feed, options: Options
    ) -> None:
        self.blueprint, self.codebook, self.feed, self.options = blueprint, codebook, feed, options
        self._device = prepare_device()

    @classmethod
    def in_memory(cls, blueprint: Blueprint, database: Database, options: Options) -> Self:
        hops = hops_needed(blueprint, options)
        codebook, graph = cached_graph(database, blueprint.meanings, hops)
        return cls(blueprint, codebook, Sampler(place(graph, prepare_device())), options)

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        return self.train(split, allowance)[0]

    def train(
        self,
        split: Split,
        allowance: Allowance,
        watch: Watcher | None = None,
        held_out: Rows | None = None,
    ) -> tuple[Forecast, Ensemble | None]:
        """As many networks as the time allows, or one for fixed steps. None if it allows none.

        With `held_out`, positions among the training rows, it is one network, validated on those.
        """
        batch_size = self.options.recipe.batch_size(len(split.training_rows))
        while True:
            try:
                return self._train(split, allowance, batch_size, watch, held_out)
            except torch.OutOfMemoryError:
                if batch_size == 1:
                    raise RelariumError(
                        "One seed fills the GPU. Choose a smaller --fan-out."
                    ) from None
                batch_size //= 2
                print(
                    f"The GPU ran out of memory. Batches now have {batch_size} seeds.",
                    file=sys.stderr,
                )

    def _train(
        self,
        split: Split,
        allowance: Allowance,
        batch_size: int,
        watch: Watcher | None,
        only: Rows | None,
    ) -> tuple[Forecast, Ensemble | None]:
        if allowance.seconds_left <= 0:
            return Forecast(Constant().forecast(split, allowance).values, {"steps": 0}), None
        # Seeded by the fold, so that a fold comes out the same alone as among the others.
        random = np.random.default_rng([self.options.seed, split.fold])
        torch.manual_seed(int(random.integers(2**62)))
        recipe, reach = self.options.recipe, self._reach(split, batch_size, random)
        objective = Objective.of(split.training_labels, prior(split))
        is_thinned = self.blueprint.is_averaging and split.training_slices is None
        is_thinned &= reach.method is Method.NEIGHBOUR
        trainer = Trainer(
            Loader(self.feed, reach, batch_size, self._device, random),
            split,
            Loss(objective, split.training_labels, self._device),
            len(objective.prior),
            recipe,
            recipe.neighbour_share(len(split.training_rows)) if is_thinned else 1.0,
        )
        ensemble = Ensemble((), objective, reach, batch_size)
        fits: list[Fit] = []
        values, pretrained = [], 0
        for held_out in validation_parts(split, recipe, random) if only is None else [only]:
            seconds_left = allowance.seconds_left
            network = Network(self.blueprint, self.feed.layout, reach.depth, trainer.outputs)
            network.to(self._device)
            if steps := self.options.pretraining_steps:
                spent = replace(allowance.share(2), steps=steps)
                pretrained += len(
                    list(pretrain(network, trainer.loader, split.training_rows, recipe, spent))
                )
            fits.append(trainer.fit(network, held_out, allowance, watch))
            alone = replace(ensemble, networks=(fits[-1].network,))
            values.append(alone.predict(self.feed, split.tested_rows, random))
            # A network that is cut off early would spoil the mean.
            seconds_needed = 0.75 * (seconds_left - allowance.seconds_left)
            if allowance.steps is not None or allowance.seconds_left < seconds_needed:
                break
        facts = {
            "steps": sum(fit.steps for fit in fits),
            **({"pretraining_steps": pretrained} if pretrained else {}),
            "networks": len(fits),
            "fan_out": reach.limits,
            "batch": batch_size,
            "validation_loss": round(float(np.mean([fit.validation_loss for fit in fits])), 4),
            "device": self._device.type,
        }
        networks = tuple(fit.network for fit in fits)
        return Forecast(np.mean(values, axis=0), facts), replace(ensemble, networks=networks)

    def _reach(self, split: Split, batch_size: int, random: np.random.Generator) -> Reach:
        wanted = self.options.reach
        if self.blueprint.combination is None:
            return Reach(())
        if isinstance(wanted, Reach):
            return wanted
        trial = random.choice(split.training_rows, min(batch_size, len(split.training_rows)), False)
        draws = torch.Generator(self.feed.device).manual_seed(int(random.integers(2**62)))
        seeds = torch.from_numpy(trial).to(self.feed.device)
        return choose_reach(self.feed, seeds, wanted, self.options.recipe.cells_per_step, draws)
