"""Chooses primary keys: unique, never NULL, and meant to identify."""

from collections.abc import Collection, Iterator
from itertools import combinations, islice

import polars as pl

from relarium_migration.inference.names import Likeness, likeness_to_table
from relarium_migration.inference.profile import Column, Form, Table

_LEADING = 6
_MOST_PARTS = 4
_MOST_TRIALS = 200
_FULL_CHECKS = 4
_FEW_ROWS = 5
_LONGEST_CODE = 40


def ownership(column: Column, table: Table) -> Likeness:
    """How plainly it is the table's own and not borrowed: `id`, or `customer_id` in `customers`."""
    if column.name.words and column.name.is_generic:
        return Likeness.SAME
    likeness = likeness_to_table(column.name, table.words)
    return likeness if likeness in (Likeness.SAME, Likeness.PART) else Likeness.NONE


def _promise(column: Column, table: Table) -> int:
    """How much a column looks like its table's identifier, were it unique. Zero is not at all."""
    name, first = column.name, column.position == 0
    if name.is_measure:
        return 0
    owned = ownership(column, table)
    if name.is_marked and owned is Likeness.SAME:
        return 4 + name.is_id + 2 * first
    if column.form is Form.EMPTY:
        return 4 * (first and [c for c in table.columns if c.name.is_id] == [column])
    if name.is_marked and owned:
        return 3 + name.is_id + 2 * first
    if column.form is Form.TIME:
        return int(first and owned > 0)
    if column.dtype.is_float() and not name.is_id:
        return 0
    if first:
        return 4 if name.is_marked else 1
    return 2 if name.is_marked and column.position < 3 and table.rows >= _FEW_ROWS else 0


def candidate_key(table: Table) -> Column | None:
    """The one column most likely to be the primary key, before any reference is known."""
    if table.declared.primary_key is not None:
        key = table.find(table.declared.primary_key)
        return key[0] if len(key) == 1 else None
    unique = [c for c in table.columns if c.distinct == table.sampled and _promise(c, table)]
    unique.sort(key=lambda column: -_promise(column, table))
    return next((column for column in unique[:_FULL_CHECKS] if table.is_key([column])), None)


def _stands_alone(column: Column, table: Table) -> bool:
    """Whether a unique column is an identifier, though no reference says so."""
    if column.name.is_marked:
        return column.name.is_id or _promise(column, table) > 2
    if column.form is Form.NUMBER:
        counts_rows = column.low in (0, 1) and column.high <= table.rows
        return counts_rows and table.rows >= _FEW_ROWS
    is_code = column.form is Form.TEXT and not column.is_prose and column.high <= _LONGEST_CODE
    return is_code and (table.rows >= _FEW_ROWS or ownership(column, table) > 0)


def primary_key(
    table: Table,
    candidate: Column | None,
    referring: Collection[Column],
    referred: Collection[Column],
) -> tuple[Column, ...]:
    fallback: tuple[Column, ...] = ()
    if candidate and (candidate in referring or _stands_alone(candidate, table)):
        fallback = (candidate,)
        if candidate.position == 0 or ownership(candidate, table) is Likeness.SAME:
            return fallback
    if candidate and candidate in referred:
        return (candidate,)
    for column in table.columns:
        if column in referred and table.is_key([column]):
            return (column,)
    checked = islice(_composites(table, referring), _FULL_CHECKS)
    unique = (key for key in checked if table.sampled == table.rows or table.is_key(key))
    return next(unique, fallback)


def _tells_apart(column: Column) -> bool:
    """Whether it might number or name the rows that belong to one parent."""
    if column.name.is_measure or column.dtype.is_float() or column.is_prose:
        return False
    if column.form is Form.NUMBER:
        return column.name.is_ordinal or (column.low in (0, 1) and column.density == 1)
    return column.form is not Form.EMPTY


def _is_early_code(column: Column) -> bool:
    return column.name.is_marked and column.position < 2


def _composites(table: Table, referring: Collection[Column]) -> Iterator[tuple[Column, ...]]:
    """Combinations that are unique in the sample, the most plausible first."""
    whole = [
        column
        for column in table.columns
        if column.filled == table.sampled
        and (column.distinct < table.sampled or column in referring or _is_early_code(column))
    ]
    keys = [c for c in whole if c in referring or c.name.is_marked][:_LEADING]
    others = [c for c in whole if c not in keys and c.position < _LEADING and _tells_apart(c)]
    parts = sorted(keys + others, key=lambda column: column.position)
    if not table.rows:
        if len(keys) == table.width == 2:
            yield tuple(keys)
        return

    def is_plausible(key: tuple[Column, ...]) -> bool:
        # Enough columns are unique together by chance, so a key must stand at the table's front.
        loose = [c for c in key if c not in keys]
        reach = max((c.position for c in loose), default=0)
        anchored = len(loose) < len(key) or any(c.name.is_ordinal for c in key)
        skipped = reach - sum(c.position < reach for c in {*keys, *loose})
        return anchored and key[0].position <= 1 and skipped <= 1

    sizes = range(2, _MOST_PARTS + 1)
    plausible = [key for size in sizes for key in combinations(parts, size) if is_plausible(key)]
    plausible.sort(key=lambda key: (len(key) + sum(c not in keys for c in key), key[-1].position))
    if not plausible:
        return
    hashes = table.sample.select(part.values.hash() for part in parts).collect(engine="streaming")

    def is_unique(key: Collection[Column]) -> bool:
        rows = hashes.select(pl.struct(column.values for column in key).hash())
        return rows.to_series().n_unique() == table.sampled

    if is_unique(parts):
        yield from filter(is_unique, plausible[:_MOST_TRIALS])
