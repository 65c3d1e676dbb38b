"""What a link's edges carry. An aggregation asks for it in the form that is cheapest to compute."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from relarium_learner.kernels.attention import Pairs, attend
from relarium_learner.kernels.rows import pool, take
from relarium_learner.sampling.plan import Edges


@dataclass
class Messages:
    """An edge's message is `output` of its sender's `contents`, or of the attention to those.

    `output` is affine, so a weighted sum applies it once for a receiver and not for each edge.
    """

    edges: Edges
    contents: Tensor  # [senders, columns, channels], or with queries [.., 2 * channels]
    output: nn.Linear | None = None
    queries: Tensor | None = None  # [receivers, columns, channels]
    heads: int = 1

    def each(self) -> Tensor:
        """[edges, columns, channels]"""
        each = take(*self._carried) if self.queries is None else self._carried[0]
        return each if self.output is None else self.output(each)

    def scores(self, direction: Tensor) -> Tensor:
        """[edges, columns]: `each() @ direction`, less a constant."""
        values, places = self._carried
        scores = values @ (direction if self.output is None else direction @ self.output.weight)
        return scores.index_select(0, places) if self.queries is None else scores

    def total(self, weights: Tensor, sums: Tensor | None = None) -> Tensor:
        """[receivers, columns, channels], by weights that are [edges] or [edges, columns].

        `sums` holds each receiver's sum of weights, unless they all are one.
        """
        edges = self.edges
        if self.queries is not None and weights.dim() == 1 and not weights.requires_grad:
            pairs = Pairs(edges.receivers, edges.senders, weights)
            total = attend(self.queries, self.contents, self.heads, pairs)
        else:
            values, places = self._carried
            weights = weights.view(len(places), -1)
            total = pool(values, weights, places, edges.receivers, len(edges.totals))
        if self.output is None:
            return total
        if sums is None or self.output.bias is None:
            projected: Tensor = self.output(total)
            return projected
        projected = nn.functional.linear(total, self.output.weight)
        return torch.addcmul(projected, sums[:, None, None], self.output.bias)

    @cached_property
    def _carried(self) -> tuple[Tensor, Tensor]:
        """The messages before `output`, and the place of each edge's among them."""
        edges = self.edges
        if self.queries is None:
            return self.contents, edges.senders
        each = attend(
            self.queries, self.contents, self.heads, Pairs(edges.receivers, edges.senders)
        )
        return each, torch.arange(len(each), device=each.device)
