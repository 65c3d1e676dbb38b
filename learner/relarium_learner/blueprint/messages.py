"""What the edges carry. An aggregation asks for it in the form that is cheapest to compute."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from relarium_learner.blueprint.rows import Rows
from relarium_learner.kernels.attention import Pairs, attend
from relarium_learner.kernels.rows import pool, take
from relarium_learner.sampling.groups import Grid
from relarium_learner.sampling.numbering import pick
from relarium_learner.sampling.plan import Edges


@dataclass(frozen=True)
class Messages:
    """Each edge carries its sender's cells."""

    edges: Edges
    senders: Rows
    results: Grid
    """Of the receivers' updates."""

    @property
    def grid(self) -> Grid:
        """Of the messages: its rows are the edges."""
        return self.edges.groups.grid(self.results.columns)

    @cached_property
    def places(self) -> Tensor:
        """[message cells], the cell of the results that each goes to."""
        return self.grid.cells_in(self.results, self.edges.receivers)

    def each(self) -> Tensor:
        """[message cells, channels]"""
        return take(self.senders.values, self.grid.cells_in(self.senders.grid, self.edges.senders))

    def total(self, weights: Tensor) -> Tensor:
        """[result cells, channels]: the sum by `weights`, of [edges], which get no gradient."""
        places, senders = self.edges.receivers, self.edges.senders
        if max(self.results.columns, default=1) > 1:
            places, weights = self.places, pick(weights, self.grid.rows)
            senders = self.grid.cells_in(self.senders.grid, senders)
        return pool(self.results.size, places, self.senders.values, senders, weights)


@dataclass(frozen=True)
class AttendedMessages(Messages):
    """Each edge carries the attention of its receiver's queries to its sender's keys and values."""

    queries: Tensor  # [result cells, channels]
    heads: int

    def each(self) -> Tensor:
        return self._attend(self.grid.firsts, None, self.grid.size)

    def total(self, weights: Tensor) -> Tensor:
        return self._attend(None, weights, self.results.size)

    def _attend(self, places: Tensor | None, weights: Tensor | None, cells: int) -> Tensor:
        edges, told = self.edges, self.senders.grid
        askers, senders = (
            pick(self.results.firsts, edges.receivers),
            pick(told.firsts, edges.senders),
        )
        shapes = edges.groups.sizes, self.results.lengths, told.lengths
        pairs = Pairs(
            *shapes, askers, senders, askers if places is None else places, weights, cells
        )
        return attend(self.queries, self.senders.values, self.queries.size(1), self.heads, pairs)
