"""Trains one network, and keeps the weights that did best on held-out training rows."""

import copy
import math
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LinearLR
from torch.optim.swa_utils import get_ema_multi_avg_fn

from relarium_learner.blueprint.network import Network
from relarium_learner.data.graph import Graph
from relarium_learner.learner import Allowance
from relarium_learner.problem import Rows, Split
from relarium_learner.sampling.plan import Plan
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.objective import Objective
from relarium_learner.training.recipe import Recipe

FEWEST_STEPS_BETWEEN_CHECKS = 10
TIME_MARGIN = 1.3
"""Prediction may take this many times as long as validation suggests."""


@dataclass(frozen=True)
class Fit:
    outputs: Tensor  # [tested rows, outputs]
    steps: int
    validation_loss: float


@dataclass(frozen=True)
class Trainer:
    """What the networks of one fold share."""

    graph: Graph
    sampler: Sampler
    fan_out: tuple[int, ...]
    split: Split
    objective: Objective
    recipe: Recipe
    random: np.random.Generator

    @property
    def batch_size(self) -> int:
        return self.recipe.batch_size(len(self.split.training_rows))

    def fit(self, network: Network, held_out: Rows, allowance: Allowance) -> Fit | None:
        """Train and predict within the allowance, or return None if it leaves no time for a step.

        `held_out` are positions among the training rows. With a fixed number of steps, all of
        them are taken; otherwise training also ends once validation has stopped improving.
        """
        recipe, rows = self.recipe, self.split.training_rows
        examples = np.setdiff1d(np.arange(len(rows)), held_out)
        epoch = math.ceil(len(examples) / self.batch_size)
        patience = max(recipe.patience_steps, recipe.patience_epochs * epoch)
        share = recipe.neighbour_share(len(rows))
        checks = list(self._plans(rows[held_out]))
        interval = max(FEWEST_STEPS_BETWEEN_CHECKS, 3 * len(checks))

        average = copy.deepcopy(network).eval().requires_grad_(False)
        weights, averages = list(network.parameters()), list(average.parameters())
        optimiser = _optimiser(network, recipe)
        warm_up = LinearLR(optimiser, 1 / recipe.warm_up_steps, total_iters=recipe.warm_up_steps)

        def validate() -> tuple[float, float]:
            """The loss, and the seconds that one more check and the prediction will need."""
            began = time.monotonic()
            loss = float(self.objective.loss(self._outputs(average, checks), held_out))
            passes = 1 + len(self.split.tested_rows) / len(held_out)
            return loss, (time.monotonic() - began) * passes * TIME_MARGIN

        # The untrained network is the constant, which therefore wins where there is no signal.
        best_loss, reserve = validate()
        best_step, best_state = 0, copy.deepcopy(average.state_dict())
        if allowance.seconds_left < reserve:
            return None
        for step, batch in enumerate(self._batches(examples, epoch), start=1):
            optimiser.zero_grad()
            plan = self.sampler.sample(rows[batch], self.fan_out, self.random, share)
            self.objective.loss(network(self.graph, plan), batch).backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
            optimiser.step()
            warm_up.step()
            # The average spans a tenth of the steps so far, so it does not cling to the start.
            decay = min(step / (step + 10), recipe.average_decay)
            get_ema_multi_avg_fn(decay)(averages, weights, None)  # type: ignore[no-untyped-call]

            is_last = step == allowance.steps or allowance.seconds_left < reserve
            if is_last or step % interval == 0:
                loss, reserve = validate()
                if loss < best_loss:
                    best_loss, best_step = loss, step
                    best_state = copy.deepcopy(average.state_dict())
                if is_last or (allowance.steps is None and step - best_step >= patience):
                    break
        average.load_state_dict(best_state)
        return Fit(self._predict(average), step, best_loss)

    def _predict(self, network: Network) -> Tensor:
        # Seeds of a batch share their neighbours, so rows are batched at random, as in training.
        order = self.random.permutation(len(self.split.tested_rows))
        return self._outputs(network, self._plans(self.split.tested_rows[order]))[order.argsort()]

    def _batches(self, examples: Rows, epoch: int) -> Iterator[Rows]:
        while True:
            yield from np.array_split(self.random.permutation(examples), epoch)

    def _plans(self, seeds: Rows) -> Iterator[Plan]:
        for batch in np.array_split(seeds, math.ceil(len(seeds) / self.batch_size)):
            yield self.sampler.sample(batch, self.fan_out, self.random)

    def _outputs(self, network: Network, plans: Iterable[Plan]) -> Tensor:
        with torch.no_grad():
            return torch.cat([network(self.graph, plan) for plan in plans])  # [seeds, outputs]


def _optimiser(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    lookups = {module.weight for module in network.modules() if isinstance(module, nn.Embedding)}
    weights = list(network.parameters())
    groups = [
        {"params": [w for w in weights if w not in lookups], "lr": recipe.learning_rate},
        {"params": [w for w in weights if w in lookups], "lr": recipe.category_rate},
    ]
    return torch.optim.AdamW(groups, weight_decay=recipe.weight_decay, fused=True)
