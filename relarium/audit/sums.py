"""Targets that are a sum: of their own row's columns, over their children, or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from relarium.audit.copies import MOST_STALE, PRECISION
from relarium.audit.labels import Labels
from relarium.audit.paths import key_columns
from relarium.audit.reach import Reach
from relarium.audit.values import Floats, numbers
from relarium.task import Finding, Hidden, LeakKind

MOST_TERMS = 12
MOST_FACTORS = 8
ROUNDING = 0.011
"""Amounts that were rounded apart may miss their total by a cent."""


@dataclass(frozen=True)
class _Term:
    name: str
    place: tuple[Hidden, ...]
    values: Floats
    """One for each followed row of the sample, with 0 for NULL."""
    over_children: bool = False


def find_sums(sample: Reach, reach: Reach, labels: Labels) -> Iterator[Finding]:
    downward = all(join.to_children for join in reach.path)
    if not downward or reach.thinned or not labels.values.dtype.is_numeric():
        return
    own = [
        _Term(str(place), (place,), values[: reach.followed])
        for place, values in _amounts(sample, labels)
    ]
    totals = list(_totals(reach, labels)) if reach.path else []
    exact = _exact_sum(own + totals, reach, labels)
    if exact:
        yield exact
    elif not labels.is_classification and reach.has_many:
        for term in totals:
            values = pl.Series(term.values)
            if len(term.place) == 1 and (fit := labels.fit(np.arange(reach.followed), values)):
                evidence = f"Taken alone, {term.name} gives {fit}{reach.route}."
                yield Finding(kind=LeakKind.DETERMINANT, places=term.place, evidence=evidence)


def _amounts(reach: Reach, labels: Labels) -> Iterator[tuple[Hidden, Floats]]:
    keys = key_columns(reach.table)
    for place, values in reach.columns(labels.target):
        if values.dtype.is_numeric() and place.column not in keys:
            yield place, np.nan_to_num(numbers(values))


def _totals(reach: Reach, labels: Labels) -> Iterator[_Term]:
    def total(name: str, place: tuple[Hidden, ...], values: Floats) -> _Term:
        sums = np.bincount(reach.rows, values, reach.followed).astype(np.float64)
        return _Term(name, place, sums, over_children=True)

    table, amounts = reach.table.name, list(_amounts(reach, labels))
    yield total(f"the number of rows in {table}", (Hidden(table=table),), np.ones(len(reach.rows)))
    for place, values in amounts:
        yield total(f"the total of {place}", (place,), values)
    if len(amounts) <= MOST_FACTORS:
        for (left, price), (right, quantity) in combinations(amounts, 2):
            product = np.clip(price * quantity, -1e100, 1e100)
            yield total(f"the total of {left} times {right}", (left, right), product)


def _exact_sum(terms: list[_Term], reach: Reach, labels: Labels) -> Finding | None:
    truth = np.nan_to_num(labels.numbers[: reach.followed])
    counts = np.unique(truth, return_counts=True)[1]
    allowed = MOST_STALE * (len(truth) - counts.max())
    slack = PRECISION * np.abs(truth) + min(ROUNDING, 1e-3 * float(truth.std()))

    def misses(values: Floats) -> int:
        return int((np.abs(values - truth) > slack).sum())

    # A copy would explain the target alone, and so mask a sum.
    terms = [term for term in terms if term.over_children or misses(term.values) > allowed]
    for signed in _candidates(terms, truth):
        wrong = misses(np.sum([sign * term.values for sign, term in signed], axis=0))
        if wrong > allowed:
            continue
        # A sum of the row's own columns is reported once, without a path.
        is_new = any(term.over_children for _, term in signed) if reach.path else len(signed) > 1
        # The total of one value for each row is that value: a copy, if it equals the target.
        is_new &= len(signed) > 1 or len(signed[0][1].place) > 1 or reach.has_many
        if not is_new or not labels.beyond_chance(np.arange(len(truth)), fitted=2 * len(signed)):
            return None
        formula = " ".join(f"{'+' if sign > 0 else '-'} {term.name}" for sign, term in signed)
        return Finding(
            kind=LeakKind.SUM,
            places=tuple(dict.fromkeys(place for _, term in signed for place in term.place)),
            evidence=(
                f"{labels.target} equals {formula.removeprefix('+ ')} in {len(truth) - wrong:,} "
                f"of {len(truth):,} rows checked{reach.route}."
            ),
        )
    return None


def _candidates(terms: list[_Term], truth: Floats) -> Iterator[list[tuple[int, _Term]]]:
    """Forward selection by least squares, which spares a search through every subset.

    After each step, the terms whose weights round to 1 or -1 make a candidate.
    """
    if not terms:
        return
    rest = np.array([term.values for term in terms])  # [terms, rows]
    floor = 1e-16 * np.einsum("tr,tr->t", rest, rest)
    chosen: list[int] = []
    for _ in range(MOST_TERMS):
        lengths = np.einsum("tr,tr->t", rest, rest)
        usable = lengths > floor
        if not usable.any():
            return
        gains = np.abs(np.einsum("tr,r->t", rest, truth)) / np.sqrt(np.where(usable, lengths, 1))
        best = int(np.argmax(np.where(usable, gains, -1)))
        chosen = sorted([*chosen, best])
        direction = rest[best] / np.sqrt(lengths[best])
        rest -= np.outer(np.einsum("tr,r->t", rest, direction), direction)
        basis = np.array([terms[at].values for at in chosen])
        weights = np.rint(np.linalg.lstsq(basis.T, truth)[0])
        if np.abs(weights).max() == 1:
            signed = [(int(w), terms[at]) for w, at in zip(weights, chosen, strict=True) if w]
            yield sorted(signed, key=lambda pair: -pair[0])
