"""What the members of one fold share, and the two forms in which they take their inputs."""

from collections import Counter
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from relarium_learner.features.related import Floats
from relarium_learner.features.terms import Op
from relarium_learner.problem import Rows
from relarium_learner.propositional.inputs import (
    LINEAR_RANGE,
    Columns,
    Items,
    Scaler,
    bag_op,
    cells,
    find_items,
    leading_items,
    sources,
)
from relarium_learner.propositional.lesson import Lesson, View

MOST_DENSE_ITEMS = 1_500
MOST_DENSE_ITEM_CELLS = 4_000_000
MOST_DENSE_VALUES = 24
"""Of one category."""
COUNTED = (Op.CATEGORY, Op.WORDS, Op.ITEMS)


@dataclass(frozen=True)
class Dense:
    """For trees: numbers as they are, related labels, and the counts of the frequent items."""

    terms: Rows
    items: tuple[Items, ...]

    def __call__(self, view: View) -> Floats:
        counted = (items.counts(view).toarray() for items in self.items)
        return np.hstack([cells(view, self.terms), view.related, *counted], dtype=np.float32)

    def sources(self, view: View) -> Rows:
        counted = (np.full(len(items.items), items.source) for items in self.items)
        return np.concatenate([self.terms, view.owners + sources(view.table)[1], *counted])


@dataclass(frozen=True)
class Scaled:
    """For all else: standard scores, and the direction of each bag and category."""

    terms: Rows
    scaler: Scaler
    related: Scaler
    items: tuple[Items, ...]

    def numbers(self, view: View, linear_range: float = LINEAR_RANGE) -> Floats:
        own = self.scaler(cells(view, self.terms), linear_range)
        return np.hstack([own, self.related(view.related, linear_range)])

    def bags(self, view: View) -> sparse.csr_array:
        nothing = sparse.csr_array((len(view.rows), 0), dtype=np.float32)
        return sparse.hstack([nothing, *(items.directions(view) for items in self.items)], "csr")

    def sources(self, view: View) -> Rows:
        related = view.owners[self.related.columns] + sources(view.table)[1]
        counted = (np.full(len(items.items), items.source) for items in self.items)
        return np.concatenate([self.terms[self.scaler.columns], related, *counted])


class Material:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self._rows = lesson, lesson.split.training_rows
        self.columns = Columns.of(lesson.table, self._rows)
        self.categories, self.bags = find_items(lesson.table, self.columns, self._rows)

    def counted(self, some: list[Items], most_each: int = MOST_DENSE_ITEMS) -> tuple[Items, ...]:
        """The items that are frequent enough to split on, as far as they fit."""
        room = min(MOST_DENSE_ITEMS, MOST_DENSE_ITEM_CELLS // len(self._rows))
        return leading_items(some, max(3, len(self._rows) / 300), room, most_each)

    def trust(self, origins: Rows) -> Floats:
        """A weight for each column of those sources. A simpler feature gets more, and a crowd of
        features of one cost does not outweigh the few of another."""
        table = self.lesson.table
        first, last, end = sources(table)
        costs, used = np.array(table.plan.costs, np.int64), np.concatenate(astuple(self.columns))
        crowd = np.bincount(costs[used], minlength=costs.max(initial=0) + 1).cumsum()[costs]
        weights = np.empty(end)
        weights[:first] = 1 / np.sqrt(np.maximum(crowd, 4))
        weights[self.columns.categories] *= 2
        # Bags of one kind come nearest first.
        seen: Counter[Op | None] = Counter()
        for bag in self.bags:
            kind = op if (op := bag_op(table, bag.source)) not in COUNTED else Op.WORDS
            seen[kind] += 1
            weights[bag.source] = 1 / np.sqrt(seen[kind])
        weights[last:] = 1 / np.sqrt(4 + np.arange(end - last) * 2)
        return weights[origins].astype(np.float32)

    def bags_of(self, *ops: Op | None) -> list[Items]:
        """By how their columns are read. None stands for the smoothed ones."""
        return [bag for bag in self.bags if bag_op(self.lesson.table, bag.source) in ops]

    @cached_property
    def dense(self) -> Dense:
        values = self.counted(self.categories, MOST_DENSE_VALUES)
        return Dense(
            self.columns.numbers, values + self.counted(self.bags_of(*COUNTED, Op.COLOURS))
        )

    @cached_property
    def scaled(self) -> Scaled:
        some = self.lesson.parts[0].training
        return Scaled(
            self.columns.numbers,
            Scaler.of(cells(some, self.columns.numbers)),
            Scaler.of(some.related),
            (*self.categories, *self.bags),
        )
