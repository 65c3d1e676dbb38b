"""Chooses the column that dates each table's rows, for a temporal task.

A table that is left undated is visible from the start, so doubt is resolved towards dating it.
The exception is a table that the target refers to, whose rows must have existed before.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from relarium.schema import Column, Kind, Schema, Table
from relarium.task import TaskDefinition, visible_schema

_DAY = 1 / 365.2425
_LEAST_FILLED = 0.9
_CHILDHOOD = 14
_FIRST_YEAR = 1000


@dataclass(frozen=True)
class _Span:
    """Of one column, in years."""

    column: str
    first: float
    mean: float
    last: float
    filled: float


def choose_times(
    schema: Schema, definition: TaskDefinition, time: str, frames: Mapping[str, pl.LazyFrame]
) -> dict[str, str]:
    """`time` dates the target's table. A table's declared time stands; an empty one means none."""
    own = schema.table(definition.target.table)
    clock = own.column(time)
    target = _span(frames[own.name], own, clock, least_filled=0)
    ancestors = _ancestors(schema, own.name)
    times = {own.name: time}
    for shown in visible_schema(schema, definition).tables:
        table = schema.table(shown.name)
        if table.name == own.name or target is None:
            continue
        if table.time is not None:
            times[table.name] = table.time
            continue
        candidates = (column for column in table.columns if _may_date(column, clock))
        found = filter(None, (_span(frames[table.name], table, c) for c in candidates))
        # Rows that were all stamped within a day were stamped when they were loaded.
        spans = sorted((s for s in found if s.last - s.first > _DAY), key=lambda span: span.mean)
        times[table.name] = _choose(spans, target, clock, table.name in ancestors)
    return {table: column for table, column in times.items() if column}


def _choose(spans: list[_Span], target: _Span, clock: Column, is_ancestor: bool) -> str:
    for span in spans:
        if span.column.lower() == clock.name.lower():
            return span.column
    spans = [span for span in spans if span.last > _FIRST_YEAR]  # Not a count of years.
    if is_ancestor:
        spans = [span for span in spans if span.first <= target.mean]
    # The earliest is when the row came to be, unless it lies a childhood before the next.
    while len(spans) > 1 and spans[0].mean + _CHILDHOOD < spans[1].mean <= target.last:
        spans = spans[1:]
    # Gaps skew a column's mean, and mark it as a later event that has yet to happen.
    return max(spans, key=lambda span: span.filled).column if spans else ""


def _may_date(column: Column, clock: Column) -> bool:
    if column.kind in (Kind.DATE, Kind.DATETIME):
        return True
    return column.kind is clock.kind and (
        column.name.lower() == clock.name.lower() or (_is_year(clock) and _is_year(column))
    )


def _is_year(column: Column) -> bool:
    return column.kind is Kind.INTEGER and bool(re.search("year|season", column.name, re.I))


def _span(
    rows: pl.LazyFrame, table: Table, column: Column, least_filled: float = _LEAST_FILLED
) -> _Span | None:
    years = pl.nth(table.columns.index(column))
    if not column.kind.is_numeric:
        years = 1970 + years.dt.epoch("d") * _DAY
    years = years.cast(pl.Float64)
    measures = {"first": years.min(), "mean": years.mean(), "last": years.max()}
    found = rows.select(**measures, filled=years.is_not_null().mean()).collect(engine="streaming")
    first, mean, last, filled = found.row(0)
    return (
        _Span(column.name, first, mean, last, filled) if filled and filled >= least_filled else None
    )


def _ancestors(schema: Schema, table: str) -> set[str]:
    found = {table}
    while (
        fresh := {
            key.parent
            for child in schema.tables
            if child.name in found
            for key in child.foreign_keys
        }
        - found
    ):
        found |= fresh
    return found
