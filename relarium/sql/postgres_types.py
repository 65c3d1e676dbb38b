"""How each PostgreSQL type is read: as the MariaDB type that would hold its values."""

import re
from dataclasses import dataclass

import polars as pl

from relarium.schema import Column, Kind
from relarium.sql.read import frame_type


@dataclass(frozen=True)
class Reading:
    sql_type: str
    kind: Kind
    expression: str = "{column}::text"
    """Gives text that `typed` can read, whatever the server's locale and date style."""


def _dated(number: str) -> str:
    """An infinite date, or one outside the years that other tools hold, is NULL."""
    return f"CASE WHEN {{column}} BETWEEN '0001-01-01' AND '9999-12-31 23:59:59' THEN {number} END"


WHOLE = Reading("bigint", Kind.INTEGER, "{column}::bigint")
UNBOUNDED = Reading("double", Kind.FLOAT)
"""A `numeric` with no precision, or with more than a frame holds."""

_MICROSECONDS = _dated("(extract(epoch FROM {column}) * 1000000)::bigint")
_READINGS = {
    name: reading
    for names, reading in {
        "int2 int4 int8 oid": WHOLE,
        "bool": Reading("tinyint(1)", Kind.INTEGER, "{column}::int"),
        "float4": Reading("float", Kind.FLOAT),
        "float8": Reading("double", Kind.FLOAT),
        "money": Reading("double", Kind.FLOAT, "{column}::numeric"),
        "date": Reading("date", Kind.DATE, _dated("{column} - date '1970-01-01'")),
        "timestamp timestamptz": Reading("datetime(6)", Kind.DATETIME, _MICROSECONDS),
        "time timetz interval": Reading("time(6)", Kind.TIME, "extract(epoch FROM {column})"),
        "bytea": Reading("blob", Kind.BINARY, "encode({column}, 'hex')"),
        "geometry geography point line lseg box path polygon circle": Reading(
            "geometry", Kind.GEOMETRY
        ),
    }.items()
    for name in names.split()
}
_MEASURES = ("_float4", "_float8", "_numeric", "_json", "_jsonb")
_MOST_DIGITS = 38


def reading_of(base: str, spelled: str, is_array: bool) -> Reading:
    """`base` is the type's name in the catalogue, and `spelled` its name in SQL."""
    if base == "numeric":
        bounds = re.fullmatch(r"numeric\((\d+),(\d+)\)", spelled)
        if bounds and int(bounds[2]) <= int(bounds[1]) <= _MOST_DIGITS:
            return Reading(f"decimal({bounds[1]},{bounds[2]})", Kind.DECIMAL)
        return UNBOUNDED
    if is_array and base not in _MEASURES:
        return Reading(f"set({spelled})", Kind.TEXT, "array_to_string({column}, ',')")
    return _READINGS.get(base, Reading(spelled, Kind.TEXT))


def typed(text: pl.Series, column: Column) -> pl.Series:
    """NaN and infinity become NULL, since no label or key can be either."""
    if column.kind is Kind.BINARY:
        text = text.str.decode("hex")
    elif column.kind in (Kind.DATE, Kind.DATETIME):
        text = text.cast(pl.Int64)
    values = text.cast(frame_type(column), strict=False)
    if values.dtype.is_float():
        values = values.set(~values.is_finite().fill_null(True), None)
    return values.alias(column.name)
