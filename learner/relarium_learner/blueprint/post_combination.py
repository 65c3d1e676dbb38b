"""Post-combinations: they join a row's own state with what the combination brought it."""

from dataclasses import replace

import torch
from torch import nn

from relarium_learner.blueprint.linear import Linear, Start
from relarium_learner.blueprint.part import Part
from relarium_learner.blueprint.rows import Forms, Rows
from relarium_learner.kernels.norm import add_norm


class AddNorm(Part):
    """A residual sum, and a layer norm of each cell."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        self.weights = nn.Parameter(torch.zeros(len(forms.columns), 2, forms.channels))
        self.weights.data[:, 0] = 1  # The scales, and then the shifts.

    def forward(self, rows: Rows, update: Rows) -> Rows:
        return rows.holding(add_norm(rows.values, update.values, self.weights, rows.grid.keys))


class FeedForwardNorm(Part):
    """A residual sum and a norm, then a feed-forward network with its own residual sum and norm."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        hidden = replace(forms, channels=2 * forms.channels)
        self.first, self.second = AddNorm(forms), AddNorm(forms)
        self.widen = Linear(forms, hidden.channels)
        self.narrow = Linear(hidden, forms.channels, Start.ZERO)

    def forward(self, rows: Rows, update: Rows) -> Rows:
        rows = self.first(rows, update)
        result: Rows = self.second(rows, self.narrow(rows.holding(self.widen(rows).values.relu_())))
        return result


class Root(Part):
    """GraphSAGE's term for the flattened row itself. Summed over the links, those terms are one."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms.reduced())
        self.linear = Linear(forms, forms.channels, is_flat=True)

    def forward(self, rows: Rows, update: Rows) -> Rows:
        return update.holding(self.linear(rows).values + update.values)
