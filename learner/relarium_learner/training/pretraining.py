"""Masked-cell training (thesis 6.1.3): a network restores hidden cells, and needs no label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from relarium_learner.blueprint.network import Network
from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import MISSING, RARE, Shape
from relarium_learner.learner import Allowance
from relarium_learner.problem import Rows
from relarium_learner.sampling.plan import Plan, make_plan
from relarium_learner.training.devices import mixed_precision
from relarium_learner.training.loader import Loader
from relarium_learner.training.recipe import Recipe
from relarium_learner.training.stepper import Stepper

MASKED_SHARE = 0.15
MOST_CLASSES = 256
"""A column with more categories than this is not restored."""


@dataclass(frozen=True)
class _Masked:
    numbers: Tensor  # [rows, columns]: the hidden values, and NaN elsewhere
    categories: Tensor  # [rows, columns]: the hidden codes, and `MISSING` elsewhere


class _Decoder(nn.Module):
    """Reads all of a row's numbers and categories from its state."""

    def __init__(self, shape: Shape, width: int) -> None:
        super().__init__()
        self.columns = [c for c, size in enumerate(shape.categories) if size <= MOST_CLASSES]
        self.sizes = [shape.numbers, *(shape.categories[column] for column in self.columns)]
        self.linear = nn.Linear(width, sum(self.sizes) + 1)  # A layer needs an output.

    def forward(self, states: Tensor, truth: _Masked) -> tuple[Tensor, Tensor]:
        """The sum of the losses, and the number of hidden cells, of a table's leading rows."""
        outputs = self.linear(states.flatten(1)).float()[:, :-1]
        numbers, *scores = outputs.split_with_sizes(self.sizes, dim=1)
        values, codes = truth.numbers[: len(states)], truth.categories[: len(states)].long()
        loss = ((numbers - values.nan_to_num()).square() * values.isfinite()).sum()
        for column, score in zip(self.columns, scores, strict=True):
            loss += nn.functional.cross_entropy(
                score, codes[:, column], ignore_index=MISSING, reduction="sum"
            )
        return loss, values.isfinite().sum() + (codes[:, self.columns] != MISSING).sum()


class _Restorer(nn.Module):
    """Each layer restores the rows that it computes. The farthest rows serve only as context."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, shapes = network, network.layout.shapes
        self.decoders = nn.ModuleList(
            nn.ModuleDict(
                {str(t): _Decoder(shapes[t], f.columns * f.channels) for t, f in forms.items()}
            )
            for forms in network.forms[1:] or network.forms
        )

    def forward(self, plan: Plan) -> Tensor:
        """`plan` is not lifted, so each layer's rows are the leading rows of the one before."""
        masked = {table: _mask(cells) for table, cells in plan.cells.items()}
        hidden = replace(plan, cells={table: cells for table, (cells, _) in masked.items()})
        layers = list(self.network.states(hidden))[-len(self.decoders) :]
        found = [
            decoders.get_submodule(str(table))(rows, masked[table][1])
            for decoders, states in zip(self.decoders, layers, strict=True)
            for table, rows in states.split().items()
        ]
        losses, counts = map(torch.stack, zip(*found, strict=True))
        return (losses / counts.clamp(min=1)).mean()


def pretrain(
    network: Network, loader: Loader, rows: Rows, recipe: Recipe, allowance: Allowance
) -> Iterator[Tensor]:
    """Takes the allowance's steps around those target rows, and gives each step's loss."""
    restorer = _Restorer(network).to(loader.device)
    stepper = Stepper(restorer, recipe)
    plans = loader.plans(
        lambda batch: make_plan(batch, network.layout, is_lifted=False),
        rows,
        loader.epochs(np.arange(len(rows))),
    )
    for _, plan in islice(plans, allowance.steps):
        if allowance.seconds_left <= 0:
            return
        with mixed_precision(loader.device):
            loss = restorer(plan)
        stepper.step(loss)
        yield loss.detach()


def _mask(cells: Cells) -> tuple[Cells, _Masked]:
    numbers, codes = cells.numbers, cells.categories
    of_numbers, of_codes = (
        torch.rand(part.shape, device=part.device) < MASKED_SHARE for part in (numbers, codes)
    )
    shown = replace(
        cells,
        numbers=numbers.masked_fill(of_numbers, torch.nan),
        categories=codes.masked_fill(of_codes, RARE),
    )
    return shown, _Masked(numbers.masked_fill(~of_numbers, torch.nan), codes * of_codes)
