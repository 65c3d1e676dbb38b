"""Expressions in the SQL of MariaDB and MySQL, on the table that an alias names."""

from collections.abc import Sequence

import polars as pl

from relarium.keys import parse_values
from relarium.schema import Column, Kind
from relarium.sql.connect import quote
from relarium.sql.read import frame_type, readable
from relarium_learner.online.view import DATES


def identifier(*names: str) -> str:
    """PyMySQL takes a lone `%` for the place of a parameter."""
    return quote(*names).replace("%", "%%")


def value(column: Column, alias: str) -> str:
    """What `read_table` reads, as one of SQLite's four types, and with every digit of a float."""
    name = identifier(alias, column.name)
    match column.kind:
        case Kind.DATE | Kind.DATETIME:
            return f"CAST({readable(column, name)} AS CHAR)"
        case Kind.TIME:
            return f"(TIME_TO_SEC({name}) + 0e0)"
        case Kind.GEOMETRY:
            return f"ST_AsText({name})"
        case Kind.FLOAT:
            return f"({name} + 0e0)"
        case _:
            return readable(column, name)


def as_series(values: Sequence[object], column: Column) -> pl.Series:
    """Results of `value`, unchanged, so that they can go back as parameters."""
    dtype = frame_type(column)
    is_text = dtype.is_temporal() or dtype.is_decimal() or dtype == pl.UInt64
    return pl.Series(column.name, values, pl.String if is_text else dtype)


def typed(values: pl.Series, column: Column) -> pl.Series:
    """From `as_series` to the type that `read_table` gives."""
    dtype, values = frame_type(column), values.alias("value")
    found = parse_values(values, dtype) if dtype.is_temporal() else values.cast(dtype)
    return found.alias(column.name)


def mark(columns: Sequence[Column], alias: str) -> str:
    parts = "".join(f", QUOTE(CAST({value(column, alias)} AS BINARY))" for column in columns)
    return f"CAST(CONV(LEFT(SHA2(CONCAT_WS(',', ''{parts}), 224), 15), 16, 10) AS SIGNED)"


def moment(column: Column, alias: str, is_dated: bool) -> str:
    """As `Timeline.moments`, but NULL where there is none."""
    if column.kind in DATES:
        date = readable(column, identifier(alias, column.name))
        return _microseconds(date) if is_dated else f"(YEAR({date}) + 0e0)"
    number = value(column, alias)
    if not is_dated:
        return f"({number} + 0e0)"
    year = f"FLOOR(LEAST(GREATEST({number} + 0e0, 1), 9998))"
    return _microseconds(f"CONCAT(LPAD({year}, 4, '0'), '-12-31')")


def is_plain(child: Column, parent: Column) -> bool:
    """Whether `=` compares each bare column with the other's `value` as the key does."""
    kinds = {child.kind, parent.kind}
    if kinds == {Kind.TEXT}:
        return child.collation == parent.collation
    if kinds & {Kind.TIME, Kind.GEOMETRY}:
        return False
    return len(kinds) == 1 or kinds == {Kind.INTEGER, Kind.DECIMAL}


def canonical(column: Column, alias: str, child: Column, parent: Column) -> str:
    """One of a key's two columns, in a form that is identical wherever the two are equal."""
    plain, kinds = value(column, alias), {child.kind, parent.kind}
    if kinds == {Kind.TEXT} and (collation := parent.collation):
        traits = collation.split("_")
        text = plain if {"nopad", "0900"} & set(traits) else f"RTRIM({plain})"
        converted = f"CONVERT({text} USING {identifier(traits[0])})"
        return f"WEIGHT_STRING({converted} COLLATE {identifier(collation)})"
    if frame_type(child) == frame_type(parent):
        return plain
    if kinds == {Kind.INTEGER}:
        return f"CAST({plain} AS CHAR)"
    if kinds <= {Kind.INTEGER, Kind.DECIMAL}:
        return f"CAST(CAST({plain} AS DECIMAL(65, 20)) AS CHAR)"
    if kinds & set(DATES):
        return f"CAST(CAST({plain} AS DATETIME(6)) AS CHAR)"
    if any(kind.is_numeric or kind is Kind.TIME for kind in kinds):
        return f"({plain} + 0e0)"
    return f"CAST({plain} AS BINARY)"


def _microseconds(date: str) -> str:
    return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {date}) + 0e0)"
