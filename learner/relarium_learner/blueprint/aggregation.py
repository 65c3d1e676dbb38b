"""The combination's two aggregations: over the neighbours of one link, then over the links."""

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.messages import Messages
from relarium_learner.blueprint.part import Part
from relarium_learner.blueprint.rows import Forms, Rows
from relarium_learner.kernels.rows import dots, pool
from relarium_learner.sampling.numbering import pick
from relarium_learner.sampling.plan import LayerPlan


class Sum(Part):
    def forward(self, messages: Messages) -> Tensor:
        return messages.total(messages.edges.groups.weights)


class Mean(Part):
    def forward(self, messages: Messages) -> Tensor:
        edges = messages.edges
        return messages.total(edges.groups.weights / pick(edges.totals, edges.receivers))


class AttentionSum(Part):
    """A sum of a row's messages, column by column, weighted by the softmax of a learned score."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        # [links, channels]. It starts as the mean.
        self.directions = nn.Parameter(torch.zeros(len(forms.columns), forms.channels))

    def forward(self, messages: Messages) -> Tensor:
        each, grid, places = messages.each(), messages.grid, messages.places
        scores = dots(each, self.directions, grid.keys)  # [message cells]
        zeros = scores.new_zeros(messages.results.size)
        highest = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
        powers = (scores - pick(highest, places)).exp() * pick(
            messages.edges.groups.weights, grid.rows
        )
        shares = powers / zeros.scatter_add(0, places, powers).gather(0, places)
        return pool(len(zeros), places, each, None, shares)


class SumOfLinks(Part):
    """An update of one column stands for the same update of every column."""

    def __init__(self, forms: Forms, receivers: list[int | None]) -> None:
        super().__init__(forms)
        self.columns = forms.of(receivers).columns

    def forward(self, updates: Rows, plan: LayerPlan) -> Rows:
        terms, outputs = updates.groups.grid(self.columns), plan.outputs.grid(self.forms.columns)
        senders = None
        if updates.columns != self.columns:
            is_whole = pick(updates.grid.widths > 1, terms.rows)
            senders = pick(updates.grid.firsts, terms.rows).addcmul_(terms.places, is_whole)
        total = pool(outputs.size, terms.cells_in(outputs, plan.targets), updates.values, senders)
        return Rows(total, plan.outputs, self.forms.columns)
