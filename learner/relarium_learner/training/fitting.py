"""Trains one network, and keeps the weights that did best on held-out training rows."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from relarium_learner.blueprint.network import Network
from relarium_learner.learner import Allowance
from relarium_learner.problem import Rows, Split
from relarium_learner.training.devices import mixed_precision
from relarium_learner.training.loader import Loader, run_plans
from relarium_learner.training.objective import Loss
from relarium_learner.training.recipe import Recipe
from relarium_learner.training.stepper import Stepper

FEWEST_STEPS_BETWEEN_CHECKS = 10
PREDICTION_SHARE = 0.6
"""To sample and predict a batch takes at most this share of the time of a step."""

Watcher = Callable[[int, float], None]
"""Is told the step and the validation loss at each check."""


@dataclass(frozen=True)
class Fit:
    network: Network | None
    """None if it never beat the constant."""
    steps: int
    validation_loss: float


@dataclass(frozen=True)
class Trainer:
    """What the networks of one fold share."""

    loader: Loader
    split: Split
    loss: Loss
    outputs: int
    recipe: Recipe
    share: float
    """Of a row's neighbours, that a step sees."""

    def fit(
        self, network: Network, held_out: Rows, allowance: Allowance, watch: Watcher | None = None
    ) -> Fit:
        """Train within the allowance, and leave time in it to predict the tested rows.

        `held_out` are positions among the training rows. With a fixed number of steps, all of
        them are taken; otherwise training also ends once validation has stopped improving.
        """
        recipe, loader, rows = self.recipe, self.loader, self.split.training_rows
        examples = np.setdiff1d(np.arange(len(rows)), held_out, assume_unique=True)
        epoch = math.ceil(len(examples) / loader.batch_size)
        patience = max(recipe.patience_steps, recipe.patience_epochs * epoch)
        checks = list(loader.plans(network.plan, rows, loader.batches(held_out)))
        interval = max(FEWEST_STEPS_BETWEEN_CHECKS, 2 * len(checks))
        batches_to_predict = len(checks) + len(self.split.tested_rows) / loader.batch_size

        checked = torch.from_numpy(held_out).to(loader.device)
        constant = torch.zeros(len(checked), self.outputs, device=loader.device)
        constant_loss = float(self.loss(constant, checked))
        best_loss, best_step, best = constant_loss, 0, None
        stepper, durations = Stepper(network, recipe), []
        batches = loader.epochs(examples if len(examples) else held_out)
        began = time.monotonic()
        for batch, plan in loader.plans(
            network.plan, rows, batches, self.share, recipe.category_dropout
        ):
            with mixed_precision(loader.device):
                loss = self.loss(network(plan), batch)
            stepper.step(loss)
            step = stepper.steps
            durations.append(time.monotonic() - began)
            # The first step may have compiled the kernels.
            usual = sorted(durations[-5:])[(len(durations[-5:]) - 1) // 2] * (step > 1)
            reserve = usual * (1 + batches_to_predict * PREDICTION_SHARE / self.share)
            is_last = step == allowance.steps or allowance.seconds_left < reserve
            if is_last or step % interval == 0:
                positions, outputs = run_plans(stepper.average(), checks)
                found = float(self.loss(outputs, positions))
                if watch is not None:
                    watch(step, found)
                if found < best_loss - recipe.least_gain * constant_loss:
                    best_step = step
                if found < best_loss:
                    best_loss, best = found, stepper.snapshot()
                if is_last or (allowance.steps is None and step - best_step >= patience):
                    break
            began = time.monotonic()
        return Fit(stepper.restore(best) if best else None, stepper.steps, best_loss)


def validation_parts(split: Split, recipe: Recipe, random: np.random.Generator) -> list[Rows]:
    """Disjoint sets of positions among the training rows, each spread over the labels' range.

    On a temporal task they come from the latest slice, which is most like the tested one.
    """
    order = random.permutation(len(split.training_rows))
    parts = recipe.validation_parts
    if (slices := split.training_slices) is not None:
        order, parts = order[slices[order] == slices.max()], min(parts, 2)
    order = order[np.argsort(split.training_labels[order], kind="stable")]
    stride = max(parts, 2, len(order) // recipe.most_validation_rows)
    return [order[first::stride] for first in range(min(parts, len(order)))]
