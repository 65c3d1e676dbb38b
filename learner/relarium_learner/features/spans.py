"""Which rows a link brings to each row of a scope, without listing the pairs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relarium.local.timeline import Moments
from relarium_learner.data.joins import Lists, sorted_by
from relarium_learner.problem import Rows

NO_ROW = -1


@dataclass(frozen=True, eq=False)
class Scope:
    """The rows for which a term is computed."""

    table: str
    rows: Rows | None = None
    """Positions or `NO_ROW`. None stands for the whole table."""
    moments: Moments | None = None
    """From where each row looks back."""

    def pick(self, values: NDArray[Any], absent: float) -> NDArray[Any]:
        """This scope's share of the values of the whole table."""
        if self.rows is None:
            return values
        return np.concatenate([values, np.full(1, absent, values.dtype)]).take(self.rows)


@dataclass(frozen=True, eq=False)
class Spans:
    """A scope's row `r` gets the senders `members[starts[places[r]] : ends[places[r]]]`."""

    members: Rows
    starts: Rows
    ends: Rows
    places: Rows
    identity: object = field(default_factory=object)
    """Shared by those that differ in `places` alone."""

    @cached_property
    def lengths(self) -> Rows:
        return self.ends - self.starts

    def firsts(self) -> Rows:
        at = np.where(self.lengths > 0, self.starts, NO_ROW)
        return np.append(self.members, NO_ROW).take(at).take(self.places)

    def matrix(self, senders: int, most: int) -> sparse.csr_array:
        """[spans, senders] of ones, for the last `most` members of each span."""
        counts = np.minimum(self.lengths, most)
        bounds = np.concatenate([[0], counts.cumsum()])
        at = np.arange(bounds[-1]) + np.repeat(self.ends - bounds[1:], counts)
        ones = np.ones(len(at), np.float32)
        return sparse.csr_array((ones, self.members[at], bounds), shape=(len(counts), senders))


@dataclass(frozen=True, eq=False)
class Index:
    """The senders of a link, list after list. With a clock, each list runs by it."""

    members: Rows
    bounds: Rows
    receivers: Rows
    ticks: Moments | None = None
    """The clock's distinct values, ascending."""
    stamps: Rows | None = None
    """For each member, ascending: its list * the number of ticks + its tick."""

    @classmethod
    def of(cls, lists: Lists, clock: Moments | None) -> Self:
        if clock is None:
            members = sorted_by(lists.senders, np.flatnonzero(lists.senders))
            return cls(members, np.concatenate([[0], lists.lengths().cumsum()]), lists.receivers)
        dated = np.flatnonzero((lists.senders > 0) & ~np.isnan(clock))
        ticks, ranks = np.unique(clock, return_inverse=True)
        members = sorted_by(lists.senders, sorted_by(ranks, dated))
        numbers = lists.senders[members]
        bounds = np.concatenate([[0], np.bincount(numbers, minlength=lists.count).cumsum()])
        return cls(members, bounds, lists.receivers, ticks, numbers * len(ticks) + ranks[members])

    def spans(self, scope: Scope, before: float = 0) -> Spans:
        """With a clock, of the members that existed that long before the scope's moments."""
        lists = scope.pick(self.receivers, 0)
        if self.ticks is None or self.stamps is None or scope.moments is None:
            return Spans(self.members, self.bounds[:-1], self.bounds[1:], lists, self)
        passed = np.searchsorted(self.ticks, scope.moments - before, "right")
        passed[np.isnan(scope.moments)] = 0
        ends = np.searchsorted(self.stamps, lists * len(self.ticks) + passed)
        # An empty span is filed under 0, so that an end alone tells a span.
        ends[ends == self.bounds[lists]] = 0
        is_used = np.zeros(len(self.members) + 1, bool)
        is_used[ends] = True
        places, distinct = (is_used.cumsum() - 1)[ends], np.flatnonzero(is_used)
        starts = np.zeros(len(distinct), np.int64)
        starts[places] = self.bounds[lists] * (ends > 0)
        return Spans(self.members, starts, distinct, places)
