"""Columns that hold the target itself, as it is or recoded."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from relarium.audit.labels import Labels
from relarium.audit.reach import Reach
from relarium.audit.values import Integers, Mask, codes, firsts, numbers, pairs, text
from relarium.task import Finding, LeakKind

MOST_STALE = 0.01
PRECISION = 1e-6
"""What a single-precision float keeps."""
GLANCE = 64


def find_copies(reach: Reach, labels: Labels) -> Iterator[Finding]:
    for place, values in reach.columns(labels.target):
        rows, values = reach.rows[values.is_not_null().to_numpy()], values.drop_nulls()
        if values.is_empty():
            continue
        # A key that happens to run in step with the target is no input, and holds the joins.
        scalable = place.column not in reach.table.primary_key
        if how := repeats(labels, rows, values) or _recodes(labels, rows, values, scalable):
            evidence = f"{place} {how}{reach.route}."
            yield Finding(kind=LeakKind.COPY, places=(place,), evidence=evidence, hides=(place,))


def repeats(labels: Labels, rows: Integers, values: pl.Series) -> str | None:
    """In words, that the values equal the labels; None if they do not."""
    if _equal(labels, rows[:GLANCE], values[:GLANCE]).mean() < 0.5:
        return None
    checked = np.unique(rows)
    differing = len(np.unique(rows[~_equal(labels, rows, values)]))
    counts = np.bincount(labels.codes[checked])
    # Any good yes-or-no predictor nearly equals a yes-or-no target.
    allowed = MOST_STALE * (len(checked) - counts.max()) if np.count_nonzero(counts) > 2 else 0
    if differing > allowed or not labels.beyond_chance(checked):
        return None
    return (
        f"equals {labels.target} in {len(checked) - differing:,} of {len(checked):,} rows checked"
    )


def _equal(labels: Labels, rows: Integers, values: pl.Series) -> Mask:
    truth = labels.values.gather(rows)
    if truth.dtype.is_numeric() or values.dtype.is_numeric():
        whole = truth.dtype.is_integer() and values.dtype.is_integer()
        return np.isclose(numbers(values), labels.numbers[rows], 0 if whole else PRECISION, 0)
    ours, theirs = (text(each).str.strip_chars().str.to_lowercase() for each in (truth, values))
    return (ours == theirs).fill_null(False).to_numpy()


def _recodes(labels: Labels, rows: Integers, values: pl.Series, scalable: bool) -> str | None:
    checked = np.unique(rows)
    groups, classes = codes(values), labels.codes[rows]
    count = int(groups.max())
    if not count == len(firsts(classes)) == len(firsts(pairs(groups, classes))):
        return None
    # Two columns of unique values always pair off, so only the repeats are evidence.
    repeated = checked[np.bincount(labels.codes[checked])[labels.codes[checked]] > 1]
    if 2 * len(repeated) >= len(checked) and labels.beyond_chance(repeated, fitted=count):
        return (
            f"recodes {labels.target}: their {count:,} values pair off one to one in all "
            f"{len(checked):,} rows checked"
        )
    if (
        scalable
        and count > 2
        and labels.beyond_chance(checked, 2)
        and _linear(labels, rows, values)
    ):
        return f"is {labels.target} in another unit in all {len(checked):,} rows checked"
    return None


def _linear(labels: Labels, rows: Integers, values: pl.Series) -> bool:
    x, y = numbers(values), labels.numbers[rows]
    if np.isnan(x).any() or np.isnan(y).any() or x.min() == x.max():
        return False
    low, high = x.argmin(), x.argmax()
    line = y[low] + (x - x[low]) * (y[high] - y[low]) / (x[high] - x[low])
    return bool(np.abs(line - y).max() <= 10 * PRECISION * np.ptp(y))
