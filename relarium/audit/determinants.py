"""Keys that spell the target, and columns that alone almost determine it."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from relarium.audit.copies import repeats
from relarium.audit.labels import Labels
from relarium.audit.paths import key_columns
from relarium.audit.reach import Reach
from relarium.audit.values import Integers, codes, firsts, pairs
from relarium.task import Finding, Hidden, LeakKind

LEAST_COVERED = 0.5
MOST_VALUES_PER_ROW = 1.05
PREFIXES = (1, 2, 3, 4, 5, 6, 8, 12)
SUFFIXES = (1, 2, 3, 4)
WORDS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "last": -1}

_HELD_OUT = "each predicted from the other rows"


def find_determinants(reach: Reach, labels: Labels) -> Iterator[Finding]:
    yield from _presence(reach, labels)
    if len(reach.starts) < LEAST_COVERED * reach.followed:
        return
    at = reach.independent(labels)
    rows, keys = reach.rows[at], key_columns(reach.table)
    for place, values in reach.columns(labels.target):
        is_identifier = (place.column,) == reach.table.primary_key
        if _is_single(reach, values) and (fit := labels.fit(rows, values.gather(at))):
            kind = LeakKind.SPELLING if is_identifier else LeakKind.DETERMINANT
            subject = f"The order of the key {place}" if is_identifier else f"{place} alone"
            evidence = f"{subject} gives {fit}, {_HELD_OUT}{reach.route}."
            yield Finding(kind=kind, places=(place,), evidence=evidence)
        elif place.column in keys and values.dtype == pl.String:
            yield from _spelling(reach, labels, place, rows, values.gather(at))


def _is_single(reach: Reach, values: pl.Series) -> bool:
    """Whether a labelled row's matches agree on the value, so that the first can speak for all."""
    if not reach.has_many:
        return True
    return len(firsts(pairs(reach.rows, codes(values)))) <= MOST_VALUES_PER_ROW * len(reach.starts)


def _presence(reach: Reach, labels: Labels) -> Iterator[Finding]:
    """A table that lists the members of one class needs no column to give it away."""
    if len(reach.path) != 1 or not reach.path[0].to_children or reach.thinned:
        return
    rows = np.arange(reach.followed)
    if fit := labels.fit(rows, pl.Series(np.isin(rows, reach.rows))):
        yield Finding(
            kind=LeakKind.DETERMINANT,
            places=(Hidden(table=reach.table.name),),
            evidence=f"Whether a row has any match in {reach.table.name} gives {fit}{reach.route}.",
        )


def _spelling(
    reach: Reach, labels: Labels, place: Hidden, rows: Integers, keys: pl.Series
) -> Iterator[Finding]:
    for part, values in _parts(keys):
        if fit := labels.fit(rows, values):
            claim = f"gives {fit}, {_HELD_OUT}"
        elif same := repeats(labels, rows, values):
            claim = same
        else:
            continue
        evidence = f"The {part} of the key {place} {claim}{reach.route}."
        yield Finding(kind=LeakKind.SPELLING, places=(place,), evidence=evidence)
        return


def _parts(keys: pl.Series) -> Iterator[tuple[str, pl.Series]]:
    words = keys.str.extract_all(r"\p{L}+|\d+(?:\.\d+)?")
    for name, position in WORDS.items():
        yield f"{name} word or number", words.list.get(position, null_on_oob=True)
    for length in PREFIXES:
        yield f"{length}-character prefix", keys.str.head(length)
    for length in SUFFIXES:
        yield f"{length}-character suffix", keys.str.tail(length)
