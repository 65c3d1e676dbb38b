"""Combinations: what the rows at one end of a link tell the rows at the other.

Each takes the receivers, the senders and the `Edges` of all links, and gives each receiver one
update. Rows are projected once and then gathered by edge, so many edges cost no more than one.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.aggregation import Mean, Sum
from relarium_learner.blueprint.linear import Linear, Start
from relarium_learner.blueprint.messages import AttendedMessages, Messages
from relarium_learner.blueprint.part import Part, misshapen
from relarium_learner.blueprint.rows import Form, Forms, Rows
from relarium_learner.kernels.rows import pool, take
from relarium_learner.sampling.numbering import pick
from relarium_learner.sampling.plan import Edges

Aggregation = Callable[[Forms], nn.Module]
"""Makes a module from `Messages` to [result cells, channels]."""


class Combination(Part):
    """It is made for the forms of each link's receivers and senders."""

    def __init__(
        self, forms: Forms, asked: tuple[int, ...], aggregation: Aggregation | None = None
    ) -> None:
        super().__init__(forms)
        self.asked = asked
        """By link: how many leading columns of the receivers it reads."""
        self.aggregation = aggregation(forms) if aggregation else None

    def given(self) -> Iterable[nn.Module]:
        return [self.aggregation] if self.aggregation else []

    def aggregate(self, messages: Messages, receivers: Rows) -> Rows:
        assert self.aggregation is not None
        return Rows(self.aggregation(messages), receivers.groups, self.forms.columns)


class CrossAttention(Combination):
    """Equation 4.1: a row's columns attend to those of each neighbour.

    A sender of one column gives all columns the same, so that link gets an update of one column.
    """

    def __init__(
        self, receivers: Forms, senders: Forms, heads: int, aggregation: Aggregation
    ) -> None:
        ends = zip(receivers.columns, senders.columns, strict=True)
        forms = replace(
            receivers, columns=tuple(own if other > 1 else other for own, other in ends)
        )
        super().__init__(forms, forms.columns, aggregation)
        self.heads, channels = heads, forms.channels
        keys = [channels * (columns > 1) for columns in senders.columns]
        self.query = Linear(forms, keys, width=channels)
        self.content = Linear(
            senders, [key + channels for key in keys], Start.IDENTITY, width=2 * channels
        )
        self.output = Linear(forms, channels, Start.IDENTITY, bias=False)

    def forward(self, receivers: Rows, senders: Rows, edges: Edges) -> Rows:
        queries = self.query(receivers).values
        messages = AttendedMessages(
            edges, self.content(senders), receivers.grid, queries, self.heads
        )
        update: Rows = self.output(self.aggregate(messages, receivers))
        return update


class SageConv(Combination):
    """GraphSAGE's term for the flattened neighbours. `Root` has the term for the row itself."""

    def __init__(self, receivers: Forms, senders: Forms, aggregation: Aggregation) -> None:
        super().__init__(receivers.reduced(), (0,) * len(receivers.columns), aggregation)
        self.linear = Linear(senders, senders.channels, bias=False, is_flat=True)
        self.is_linear = isinstance(self.aggregation, Sum | Mean)

    def forward(self, receivers: Rows, senders: Rows, edges: Edges) -> Rows:
        sums = receivers.groups.grid(senders.columns)
        if self.is_linear and 1.5 * sums.size < senders.grid.size:  # Fewer rows to project.
            assert self.aggregation is not None
            total = self.aggregation(Messages(edges, senders, sums))
            update: Rows = self.linear(Rows(total, receivers.groups, senders.columns))
            return update
        results = receivers.groups.grid(self.forms.columns)
        return self.aggregate(Messages(edges, self.linear(senders), results), receivers)


class AddMean(Combination):
    """Equation 4.6, summed over the neighbours: the row itself plus the mean of their columns."""

    def __init__(self, receivers: Forms, _: Forms) -> None:
        super().__init__(receivers, receivers.columns)

    def forward(self, receivers: Rows, senders: Rows, edges: Edges) -> Rows:
        sums = pool(len(senders.groups), senders.grid.rows, senders.values)
        weights = edges.groups.weights / pick(senders.grid.widths, edges.senders)
        means = pool(len(edges.totals), edges.receivers, sums, edges.senders, weights)
        rows = receivers.grid.rows
        return receivers.holding(
            take(means, rows).addcmul(receivers.values, pick(edges.totals, rows)[:, None])
        )


class PerLink(Combination):
    """A plain module for each link, which gives [receivers, their columns, channels].

    It takes the receivers, the senders, an edge index of [2, edges] and the edges' counts.
    """

    def __init__(
        self, make: Callable[[Form, Form], nn.Module], receivers: Forms, senders: Forms
    ) -> None:
        super().__init__(receivers, receivers.columns)
        ends = zip(receivers.items(), senders.items(), strict=True)
        self.links = nn.ModuleDict(
            {str(link): make(own, other) for (link, own), (_, other) in ends}
        )

    def given(self) -> Iterable[nn.Module]:
        return self.links.values()

    def forward(self, receivers: Rows, senders: Rows, edges: Edges) -> Rows:
        sizes, told, updates = edges.groups.sizes.tolist(), senders.split(), dict[int, Tensor]()
        indexes = torch.stack([edges.senders, edges.receivers]).split_with_sizes(sizes, dim=1)
        counts = edges.groups.weights.split_with_sizes(sizes)
        for link, own in receivers.split().items():
            index = indexes[link] - indexes[link].amin(1, keepdim=True)
            update = self.links[str(link)](own, told[link], index, counts[link])
            if update.shape not in (own.shape, own[:, :1].shape):
                raise misshapen(self.links[str(link)], update, f"{list(own.shape)} or one column")
            updates[link] = update.expand(own.shape)
        return Rows.join(updates, receivers.groups, receivers.columns) if updates else receivers


def per_link(make: Callable[[Form, Form], nn.Module]) -> Callable[[Forms, Forms], Combination]:
    return partial(PerLink, make)
