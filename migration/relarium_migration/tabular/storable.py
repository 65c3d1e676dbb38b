"""Turns values that MariaDB has no type for into ones that it has."""

from collections.abc import Mapping

import polars as pl

from relarium.errors import RelariumError
from relarium_migration.notes import Notes
from relarium_migration.tabular.frames import measured
from relarium_migration.tabular.types import is_integer_type, is_text_type

IN_UTC = "Times with a zone, stored in UTC"


def storable(
    rows: pl.LazyFrame, table: str, types: Mapping[str, str], notes: Notes
) -> pl.LazyFrame:
    """`types` are the SQL types that were declared."""
    columns, losses, fractions = [], {}, {}
    for at, (name, dtype) in enumerate(rows.collect_schema().items()):
        values, place, declared = pl.nth(at), f"{table}.{name}", types.get(name, "")
        if dtype.is_nested() or dtype == pl.Object:
            raise RelariumError(f"{place} holds {dtype} values. Move them to a table.")
        if dtype == pl.Boolean:
            values = values.cast(pl.Int8)
        elif dtype.is_float():
            losses["NaN and infinities, stored as NULL", place] = values.is_finite().not_().sum()
            values = values.cast(pl.Float64 if dtype == pl.Float64 else pl.Float32)
            values = pl.when(values.is_finite()).then(values)
        elif dtype == pl.Duration:
            notes.add("Durations, stored as seconds", place)
            values = values.dt.total_seconds(fractional=True)
        elif dtype in (pl.Categorical, pl.Enum, pl.Null):
            values = values.cast(pl.String)
        elif dtype in (pl.Datetime, pl.Time):
            losses["Times cut to microseconds", place] = (values.dt.nanosecond() % 1000 > 0).sum()
        if isinstance(dtype, pl.Datetime):
            if dtype.time_zone not in (None, "UTC"):
                notes.add(IN_UTC, place)
                values = values.dt.convert_time_zone("UTC")
            values = values.dt.replace_time_zone(None).dt.cast_time_unit("us")
        if is_text_type(declared) and dtype != pl.Binary:
            values = values.cast(pl.String)  # An ENUM would take a number for a position.
        elif is_integer_type(declared) and (dtype.is_float() or dtype.is_decimal()):
            fractions[place] = pl.when(values != values.round()).then(values).max()
        columns.append(values)
    for place, value in zip(fractions, measured(rows, *fractions.values()), strict=True):
        if value is not None:  # The server would round it without a warning.
            raise RelariumError(f"{place} holds {value}, so it needs a type other than an integer.")
    for (what, place), count in zip(losses, measured(rows, *losses.values()), strict=True):
        if count:
            notes.add(what, f"{place} ({count:,})")
    return rows.select(columns)
