"""Turns a view into the matrices that models take. Each is fitted to training rows, without their
labels, and is saved with its model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize

from relarium_learner.data.layout import RARE
from relarium_learner.features.columns import counts
from relarium_learner.features.related import Floats
from relarium_learner.features.table import FeatureTable
from relarium_learner.features.terms import Op, Sort
from relarium_learner.problem import Rows
from relarium_learner.propositional.lesson import View

SAMPLE_ROWS = 20_000
"""Statistics come from the first training rows, which are in the order of a hash."""
LINEAR_RANGE = 2.5
MOST_ITEMS = 20_000
"""Of one bag."""

Matrices = tuple[Floats, sparse.csr_array]
"""[rows, numbers] and [rows, items]."""


def sources(table: FeatureTable) -> tuple[int, int, int]:
    """Terms, bags and relations are numbered in one run. Where the last two begin, and the end."""
    bags = len(table.dense)
    return bags, bags + len(table.bags), bags + len(table.bags) + len(table.related)


@dataclass(frozen=True)
class Columns:
    """The dense terms that vary, each once."""

    numbers: Rows
    categories: Rows

    @classmethod
    def of(cls, table: FeatureTable, rows: Rows) -> Self:
        sample = table.dense[:, rows[:SAMPLE_ROWS]]
        bits = np.nan_to_num(sample, nan=np.inf) + np.float32(0)
        found: dict[tuple[bool, int], int] = {}
        for term in np.flatnonzero(bits.min(1, initial=np.inf) < bits.max(1, initial=-np.inf)):
            is_category = table.plan.terms[term].sort is Sort.CATEGORY
            found.setdefault((is_category, hash(bits[term].tobytes())), int(term))
        numbers, categories = (
            np.array([term for key, term in found.items() if key[0] is wanted], np.int64)
            for wanted in (False, True)
        )
        return cls(numbers, categories)


def cells(view: View, terms: Rows) -> Floats:
    """[rows, terms]"""
    return view.table.dense[np.ix_(terms, view.rows)].T


@dataclass(frozen=True)
class Scaler:
    """Standard scores, with 0 for NULL, and then a flag for each distinct pattern of NULLs."""

    means: Floats
    deviations: Floats
    flagged: Rows
    flag_means: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        sample = values[:SAMPLE_ROWS].astype(np.float64)
        is_null = np.isnan(sample)
        known = np.maximum((~is_null).sum(0), 1)
        means = np.nansum(sample, 0) / known
        deviations = np.sqrt(np.nansum((sample - means) ** 2, 0) / known)
        deviations[deviations <= 1e-7 * abs(means) + 1e-30] = np.inf
        patterns = {is_null[:, at].tobytes(): at for at in np.flatnonzero(is_null.any(0))[::-1]}
        flagged = np.array(sorted(patterns.values()), np.int64)
        shares = is_null[:, flagged].mean(0, np.float32)
        return cls(means.astype(np.float32), deviations.astype(np.float32), flagged, shares)

    @property
    def columns(self) -> Rows:
        """Where each output comes from."""
        return np.concatenate([np.arange(len(self.means)), self.flagged])

    def __call__(self, values: Floats, linear_range: float = LINEAR_RANGE) -> Floats:
        """Beyond the range a score is compressed, so that an outlier cannot dominate."""
        with np.errstate(over="ignore"):
            scores = np.nan_to_num((values - self.means) / self.deviations, copy=False)
        inner = scores.clip(-linear_range, linear_range)
        flags = 2 * (np.isnan(values[:, self.flagged]) - self.flag_means)
        return np.hstack([inner + np.arcsinh(scores - inner), flags], dtype=np.float32)


@dataclass(frozen=True)
class Items:
    """Some items of a bag or values of a category, and how much each tells."""

    source: int
    items: Rows
    """Ascending."""
    rows: Floats
    """How many training rows have each."""
    weights: Floats
    centre: Floats | None = None
    """If the items are the channels of a language model: their mean."""

    @classmethod
    def of(cls, table: FeatureTable, source: int, rows: Rows) -> Self:
        """Those that some rows share, but not all. Ties at the limit are all left out."""
        bag = _bag(table, source, rows)
        if bag_op(table, source) is Op.SENSE:
            every = np.ones(bag.shape[1], np.float32)
            centre = normalize(bag).sum(0) / max(np.count_nonzero(np.diff(bag.indptr)), 1)
            return cls(source, np.arange(len(every)), every * len(rows), every, centre)
        items, places = np.unique(bag.indices, return_inverse=True)
        holders = np.bincount(places, np.minimum(bag.data, 1), len(items))
        too_few = np.sort(holders)[-MOST_ITEMS - 1] if len(items) > MOST_ITEMS else 0
        is_kept = holders > max(too_few, 1)
        weights = np.log1p(len(rows) / holders[is_kept]).astype(np.float32)
        return cls(
            source, items[is_kept].astype(np.int64), holders[is_kept].astype(np.float32), weights
        )

    def leading(self, fewest_rows: float, most: int) -> "Items":
        if self.centre is not None:
            return self
        too_few = np.sort(self.rows)[-most - 1] if len(self.rows) > most else 0
        is_kept = (self.rows > too_few) & (self.rows >= fewest_rows)
        return Items(self.source, self.items[is_kept], self.rows[is_kept], self.weights[is_kept])

    def counts(self, view: View) -> sparse.csr_array:
        bag = _bag(view.table, self.source, view.rows)
        at = np.searchsorted(self.items, bag.indices)
        is_kept = np.append(self.items, -1)[at] == bag.indices
        bounds = np.concatenate([[0], is_kept.cumsum()])[bag.indptr]
        shape = len(view.rows), len(self.items)
        return sparse.csr_array((bag.data[is_kept], at[is_kept], bounds), shape=shape)

    def directions(self, view: View) -> sparse.csr_array:
        """TF-IDF, with each row of length one."""
        bag = self.counts(view)
        if self.centre is None:
            bag.data = np.log1p(bag.data) * self.weights[bag.indices]
        else:
            bag = normalize(bag)
            bag.data -= self.centre[bag.indices]
        return normalize(bag, copy=False)


def bag_op(table: FeatureTable, source: int) -> Op | None:
    """How the column of a planned bag is read."""
    number = source - len(table.dense)
    return table.plan.bags[number].source.op if 0 <= number < len(table.plan.bags) else None


def leading_items(
    some: Sequence[Items], fewest_rows: float, room: int, most_each: int = MOST_ITEMS
) -> tuple[Items, ...]:
    """The most frequent, as far as they fit. Earlier bags get more of the room."""
    kept = []
    for done, items in enumerate(some):
        kept.append(items.leading(fewest_rows, min(most_each, 2 * room // (len(some) - done + 1))))
        room = max(room - len(kept[-1].items), 0)
    return tuple(items for items in kept if len(items.items))


def find_items(
    table: FeatureTable, columns: Columns, rows: Rows
) -> tuple[list[Items], list[Items]]:
    """Of the categories and of the bags. One that repeats another is left out."""
    found: dict[bytes, Items] = {}
    first, last, _ = sources(table)
    marks = np.random.default_rng(0).integers(2**16, size=min(len(rows), SAMPLE_ROWS)) * 1.0
    for source in (*columns.categories.tolist(), *range(first, last)):
        if len((items := Items.of(table, source, rows)).items):
            bag = _bag(table, source, rows[:SAMPLE_ROWS])
            # Equal if the rows share their items alike, however those are numbered.
            found.setdefault((bag @ (marks @ bag)).tobytes(), items)
    kept = list(found.values())
    return [one for one in kept if one.source < first], [one for one in kept if one.source >= first]


def _bag(table: FeatureTable, source: int, rows: Rows) -> sparse.csr_array:
    if source >= len(table.dense):
        return table.bags[source - len(table.dense)][rows]
    codes: NDArray[np.int64] = table.dense[source, rows].astype(np.int64)
    at = np.flatnonzero(codes != RARE)
    return counts(at, codes[at], (len(rows), int(codes.max(initial=0)) + 1))
