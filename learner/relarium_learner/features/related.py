"""The labels of related rows as features. A row's own label never comes back to it, because the
rows that ask are never among the rows whose labels are known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from relarium_learner.data.joins import sorted_by
from relarium_learner.features.columns import counts
from relarium_learner.features.computer import Computer
from relarium_learner.features.relations import Relation
from relarium_learner.features.walking import Walk
from relarium_learner.problem import Rows

Floats = NDArray[np.float32]
PRIOR_ROWS = 1.0
"""A mean counts this many rows of the mean of all."""
RETURNING_SHARE = 0.8
"""Of what is spread in one step, and goes on in the next."""


@dataclass(frozen=True)
class Known:
    rows: Rows
    labels: Floats
    """[rows, outputs], less the mean of all training rows: so nothing known reads as 0."""


class Related:
    work: int
    """The rows that each output passes in one call."""

    def __init__(self, computer: Computer, relation: Relation) -> None:
        self._relation = relation
        self._count = len(computer.database.frames[computer.codebook.target])
        if relation.walks:
            self._walk = Walk(computer, relation.walks)
            self._scale = 1 / np.sqrt(np.maximum(self._walk.ways, 1))
            self.work = (self._walk.work + 2 * self._count) * relation.steps
            return
        self.work = computer.database.past_rows
        self._groups = relation.groups(computer)
        if relation.order is not None:
            self._days = computer.values(relation.order, computer.root)
            self._groups = np.where(np.isnan(self._days), 0, self._groups)
            self._line = sorted_by(self._groups, np.argsort(self._days, kind="stable"))

    def features(self, known: Known, rows: Rows) -> tuple[Floats, Floats]:
        """[rows, outputs] of what the related labels say, and [rows, some] of how well founded."""
        if self._relation.order is not None:
            return self._next(known, rows)
        given = np.column_stack([known.labels, np.ones(len(known.rows), np.float32)])
        sums = self._walked(known.rows, given) if self._relation.walks else None
        found = self._grouped(known.rows, given, rows) if sums is None else sums[rows]
        weight = found[:, -1:]
        prior = PRIOR_ROWS if self._relation.steps == 1 else 0.01
        return found[:, :-1] / (weight + prior), np.log1p(weight)

    def _grouped(self, known: Rows, given: Floats, rows: Rows) -> Floats:
        size = int(self._groups.max(initial=0)) + 1
        sums: Floats = (
            counts(self._groups[known], np.arange(len(known)), (size, len(known))) @ given
        )
        sums[0] = 0
        return sums[self._groups[rows]]

    def _walked(self, known: Rows, given: Floats) -> Floats:
        start = np.zeros((self._count, given.shape[1]), np.float32)
        start[known] = given
        if self._relation.steps == 1:
            return self._walk.spread(start)  # type: ignore[no-any-return]
        found = np.zeros_like(start)
        for _ in range(self._relation.steps):
            found = self._scale * self._walk.spread(self._scale * (start + RETURNING_SHARE * found))
        return found

    def _next(self, known: Known, rows: Rows) -> tuple[Floats, Floats]:
        """Between the known rows of the group that come next before and next after."""
        outputs = known.labels.shape[1]
        places = np.full(self._count, -1)
        places[known.rows] = np.arange(len(known.rows))
        is_known = places[self._line] >= 0
        line, passed = self._line[is_known], np.empty(self._count, np.int64)
        passed[self._line] = is_known.cumsum()
        labels, gaps = (
            np.zeros((2, len(rows), outputs), np.float32),
            np.full((2, len(rows)), np.nan),
        )
        for side, at in enumerate((passed[rows] - 1, passed[rows])):
            asking = np.flatnonzero((at >= 0) & (at < len(line)) & (self._groups[rows] > 0))
            asking = asking[self._groups[line[at[asking]]] == self._groups[rows[asking]]]
            others = line[at[asking]]
            labels[side, asking] = known.labels[places[others]]
            gaps[side, asking] = abs(self._days[others] - self._days[rows[asking]])
        weights = np.nan_to_num(1 / (gaps + 1e-3))[..., None]
        between = (weights * labels).sum(0) / np.maximum(weights.sum(0), 1e-30)
        extras = [*gaps, np.nan_to_num(gaps[0]) - np.nan_to_num(gaps[1])]
        if outputs == 1:
            extras += list(np.where(np.isnan(gaps), np.nan, labels[..., 0]))
        return between.astype(np.float32), np.column_stack(extras).astype(np.float32)
