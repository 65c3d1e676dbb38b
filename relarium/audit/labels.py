"""The sampled labels, and how well a column predicts them out of sample."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from relarium.audit.values import Floats, Integers, Mask, codes, firsts, numbers, pairs
from relarium.task import Target

MOST_ERROR_LEFT = 0.1
"""To almost determine the target is to leave this share of the constant prediction's error."""
LEAST_JUDGED = 1 / 3
CHANCE_BITS = 10


@dataclass(frozen=True)
class Fit:
    rows: int
    right: int | None
    """How many classes were predicted correctly; None for a regression."""
    error_left: float

    def __str__(self) -> str:
        if self.right is not None:
            return f"the class of {self.right:,} of {self.rows:,} rows"
        return (
            f"the value of {self.rows:,} rows with {self.error_left:.1%} of the error of always "
            "answering the median"
        )


@dataclass(frozen=True)
class Labels:
    """Methods take `rows`, which are positions in the sample."""

    target: Target
    is_classification: bool
    values: pl.Series
    codes: Integers
    numbers: Floats
    bits_needed: float

    @classmethod
    def of(
        cls, target: Target, is_classification: bool, values: pl.Series, suspects: int
    ) -> "Labels":
        """The more columns are `suspects`, the likelier that one of them agrees by chance."""
        bits = CHANCE_BITS + float(np.log2(suspects))
        return cls(target, is_classification, values, codes(values), numbers(values), bits)

    def beyond_chance(self, rows: Integers, fitted: int = 0) -> bool:
        """Whether luck could not match these labels, given `fitted` of them for free."""
        counts = np.unique(self.codes[rows], return_counts=True)[1]
        surprise = np.log2(len(rows) / counts)
        free = np.sort(surprise)[::-1][:fitted].sum()
        return bool(counts @ surprise - free >= self.bits_needed)

    def could_follow(self, rows: Integers, groups: Integers) -> bool:
        """Whether the labels vary so little within groups that a group's data might tell them."""
        if self.is_classification:
            best: Integers | Floats = _Votes.of(groups, self.codes[rows]).winner
        else:
            best = _means(groups, self.numbers[rows])
        error = self._error(rows, best[groups])
        return error <= 2 * MOST_ERROR_LEFT * self._constant_error(rows)

    def fit(self, rows: Integers, values: pl.Series) -> Fit | None:
        """Predict each row from the other rows of its value; None unless that almost always works.

        A number or date that occurs once borrows from the value next to it. Any other single
        value cannot be judged, which is why an identifier predicts nothing.
        """
        groups = codes(values)
        sizes = np.bincount(groups, minlength=2)
        alone = sizes[groups] == 1
        judged: Mask = ~alone
        donors = groups
        if (values.dtype.is_numeric() or values.dtype.is_temporal()) and len(sizes) > 2:
            borrows = alone & (groups > 0)
            donors = np.where(borrows, np.where(groups > 1, groups - 1, 2), groups)
            judged = judged | borrows
        if judged.sum() < max(2, LEAST_JUDGED * len(rows)):
            return None
        if self.is_classification:
            votes = _Votes.of(groups, self.codes[rows])
            predicted = np.where(
                alone, votes.winner[donors], votes.without(groups, self.codes[rows])
            )
        else:
            means, size = _means(groups, self.numbers[rows])[donors], sizes[groups]
            others = (means * size - self.numbers[rows]) / np.maximum(size - 1, 1)
            predicted = np.where(alone, means, others)
        rows = rows[judged]
        error, constant = self._error(rows, predicted[judged]), self._constant_error(rows)
        fitted = max(2, int((sizes > 1).sum()))
        if not error < MOST_ERROR_LEFT * constant or not self.beyond_chance(rows, fitted):
            return None
        right = len(rows) - int(error) if self.is_classification else None
        return Fit(len(rows), right, error / constant)

    def _error(self, rows: Integers, predicted: Integers | Floats) -> float:
        if self.is_classification:
            return float((self.codes[rows] != predicted).sum())
        return float(np.abs(self.numbers[rows] - predicted).sum())

    def _constant_error(self, rows: Integers) -> float:
        if self.is_classification:
            return float(len(rows) - np.bincount(self.codes[rows]).max())
        return self._error(rows, np.median(self.numbers[rows], keepdims=True))


@dataclass(frozen=True)
class _Votes:
    """The two commonest classes of each group, and the lead of the first."""

    winner: Integers
    runner_up: Integers
    lead: Integers

    @classmethod
    def of(cls, groups: Integers, classes: Integers) -> "_Votes":
        _, at, counts = np.unique(pairs(groups, classes), return_index=True, return_counts=True)
        order = np.lexsort((-counts, groups[at]))
        at, counts = at[order], counts[order]
        winner, runner_up, lead = np.zeros((3, groups.max() + 1), np.int64)
        first = firsts(groups[at])
        winner[groups[at[first]]] = classes[at[first]]
        lead[groups[at[first]]] = counts[first]
        at, counts = np.delete(at, first), np.delete(counts, first)
        second = firsts(groups[at])
        runner_up[groups[at[second]]] = classes[at[second]]
        lead[groups[at[second]]] -= counts[second]
        return cls(winner, runner_up, lead)

    def without(self, groups: Integers, classes: Integers) -> Integers:
        """Each row's winner once its own vote is withdrawn. A tie goes against the row."""
        loses = (classes == self.winner[groups]) & (self.lead[groups] <= 1)
        return np.where(loses, self.runner_up[groups], self.winner[groups])


def _means(groups: Integers, values: Floats) -> Floats:
    return np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
