"""The combination's two aggregations: over the neighbours of one link, then over the links."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from relarium_learner.sampling.plan import Edges


class AttentionSum(nn.Module):
    """A sum of a row's messages, column by column, weighted by the softmax of a learned score."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.score = nn.Linear(channels, 1, bias=False)
        nn.init.zeros_(self.score.weight)  # It starts as the mean.

    def forward(self, messages: Tensor, output: nn.Linear, edges: Edges, row_count: int) -> Tensor:
        """Aggregates `output(messages)`, but applies `output` to each row and not to each edge.

        That is exact: `output` is affine, and the weights of a row's messages sum to one.
        """
        receivers = edges.receivers
        if not edges.link.is_single:
            scores = messages @ (self.score.weight @ output.weight)[0]  # [edges, columns]
            messages = messages * _softmax(scores, receivers, row_count).unsqueeze(-1)
        total = _sum(messages, receivers, row_count)  # [rows, columns, channels]
        has_messages = messages.new_zeros(row_count, 1, 1).index_fill_(0, receivers, 1)
        projected: Tensor = output(total)
        return projected * has_messages


def sum_links(rows: Tensor, updates: Sequence[Tensor]) -> Tensor:
    """An update of one column stands for the same update of every column."""
    return sum(updates[1:], updates[0]) if updates else torch.zeros_like(rows)


def _sum(values: Tensor, receivers: Tensor, row_count: int) -> Tensor:
    return values.new_zeros(row_count, *values.shape[1:]).index_add_(0, receivers, values)


def _softmax(scores: Tensor, receivers: Tensor, row_count: int) -> Tensor:
    places = receivers.unsqueeze(1).expand_as(scores)
    highest = scores.new_zeros(row_count, scores.size(1))  # [rows, columns]
    highest.scatter_reduce_(0, places, scores.detach(), "amax", include_self=False)
    powers = (scores - highest.index_select(0, receivers)).exp()
    return powers / _sum(powers, receivers, row_count).index_select(0, receivers)
