"""The combination's two aggregations: over the neighbours of one link, then over the links."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.messages import Messages
from relarium_learner.blueprint.part import Form, Liftable
from relarium_learner.kernels.rows import Index, add_up


class Sum(Liftable):
    def forward(self, messages: Messages) -> Tensor:
        return messages.total(messages.edges.counts, messages.edges.totals)


class Mean(Liftable):
    def forward(self, messages: Messages) -> Tensor:
        edges = messages.edges
        return messages.total(edges.counts / edges.totals.index_select(0, edges.receivers))


class AttentionSum(Mean):
    """A sum of a row's messages, column by column, weighted by the softmax of a learned score."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.direction = nn.Parameter(torch.zeros(channels))  # It starts as the mean.

    def forward(self, messages: Messages) -> Tensor:
        edges = messages.edges
        if edges.is_single:
            return super().forward(messages)
        scores = messages.scores(self.direction).to(self.direction.dtype)  # [edges, columns]
        places = edges.receivers.unsqueeze(1).expand_as(scores)
        zeros = scores.new_zeros(len(edges.totals), scores.size(1))  # [receivers, columns]
        highest = zeros.scatter_reduce(0, places, scores.detach(), "amax", include_self=False)
        powers = (scores - highest.gather(0, places)).exp() * edges.counts.unsqueeze(1)
        return messages.total(powers / zeros.scatter_add(0, places, powers).gather(0, places))


@dataclass(frozen=True)
class Update:
    """What one link brought to some of a table's rows."""

    values: Tensor  # [those rows, columns or 1, channels]
    rows: Index


class SumOfLinks(Liftable):
    def __init__(self, _: Form) -> None:
        super().__init__()

    def forward(self, rows: Tensor, updates: Sequence[Update]) -> Tensor:
        """One column stands for the same update of every column, and a scalar for no update."""
        by_columns: dict[int, list[Update]] = {}
        for update in updates:
            by_columns.setdefault(update.values.size(1), []).append(update)
        totals = [
            add_up(
                len(rows), [update.values for update in alike], [update.rows for update in alike]
            )
            for alike in by_columns.values()
        ]
        return sum(totals[1:], totals[0]) if totals else rows.new_zeros(())
