"""Which rows a foreign key joins, without listing the pairs: a key need not be unique."""

from dataclasses import dataclass

import numpy as np

from relarium.local.links import Link, link
from relarium.schema import ForeignKey
from relarium_learner.problem import Database, Rows


@dataclass(frozen=True)
class Lists:
    """A receiver's senders are those with its number. Number 0, of a NULL, joins nothing."""

    senders: Rows
    receivers: Rows
    count: int

    def lengths(self) -> Rows:
        lengths = np.bincount(self.senders, minlength=self.count)
        lengths[0] = 0
        return lengths

    def degrees(self) -> Rows:
        return self.lengths()[self.receivers]


class Joins:
    """Matches each key of a database once."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._matched: dict[tuple[str, ForeignKey], Link] = {}

    def lists(self, child: str, key: ForeignKey, to_child: bool) -> Lists:
        if (child, key) not in self._matched:
            self._matched[child, key] = link(self.database.schema, self.database.frames, child, key)
        matched = self._matched[child, key]
        if to_child:
            return Lists(matched.parents, matched.children, matched.size)
        return Lists(matched.children, matched.parents, matched.size)


def sorted_by(numbers: Rows, rows: Rows) -> Rows:
    """A stable sort. To sort plain words is several times as fast as `argsort`."""
    words = np.sort(numbers[rows] << 32 | np.arange(len(rows)))
    return rows.take(words & 0xFFFFFFFF)
