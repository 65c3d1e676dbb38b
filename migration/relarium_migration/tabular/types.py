"""Chooses the MariaDB type that holds every value of a column."""

from collections.abc import Collection

import polars as pl

from relarium.errors import RelariumError

# Text compares byte by byte, as it does in the file that it came from.
COLLATION = "utf8mb4_nopad_bin"

_LONGEST_VARCHAR = 255
_LONGEST_KEY = 768
_ROW_CHARACTERS = 1_800  # InnoDB keeps short text in a row of 8,126 bytes, at four a character.


def storable(rows: pl.LazyFrame, table: str) -> pl.LazyFrame:
    """The rows in types that MariaDB has. Times with a zone become UTC."""
    columns = []
    for at, (name, dtype) in enumerate(rows.collect_schema().items()):
        column = pl.nth(at)
        if dtype.is_nested() or dtype == pl.Object:
            raise RelariumError(f"{table}.{name} holds {dtype} values. Move them to a table.")
        if dtype == pl.Boolean:
            column = column.cast(pl.Int8)
        elif dtype.is_float():
            column = column.fill_nan(None)
        elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
            column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        elif dtype == pl.Duration:
            column = column.dt.total_nanoseconds() / 1e9
        elif dtype in (pl.Categorical, pl.Enum, pl.Null):
            column = column.cast(pl.String)
        columns.append(column)
    return rows.select(columns)


def sql_types(rows: pl.LazyFrame, keys: Collection[str]) -> dict[str, str]:
    """`keys` are the columns that need an index. Integer keys get one type, so they join."""
    schema = rows.collect_schema()
    measures = [
        _measure(pl.nth(at), dtype).alias(str(at)) for at, dtype in enumerate(schema.dtypes())
    ]
    sizes = rows.select(measures).collect(engine="streaming").row(0)
    types, room = {}, _ROW_CHARACTERS
    for (name, dtype), size in zip(schema.items(), sizes, strict=True):
        size = int(size or 0)
        if dtype in (pl.String, pl.Binary):
            short, long = (
                ("varchar", "longtext") if dtype == pl.String else ("varbinary", "longblob")
            )
            fits = size <= (_LONGEST_KEY if name in keys else min(_LONGEST_VARCHAR, room))
            room -= size if fits else 0
            types[name] = f"{short}({max(size, 1)})" if fits else long
        else:
            types[name] = _sized_type(dtype, size, name in keys)
    return types


def _measure(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The longest length, the greatest magnitude, or whether there are parts of a second."""
    if dtype == pl.String:
        return column.str.len_chars().max()
    if dtype == pl.Binary:
        return column.bin.size().max()
    if dtype.is_integer():
        return column.cast(pl.Int128).abs().max()
    if dtype in (pl.Datetime, pl.Time):
        return column.dt.microsecond().max()
    return column.null_count()


def _sized_type(dtype: pl.DataType, size: int, is_key: bool) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision or 38},{dtype.scale})"
    if dtype.is_integer():
        if dtype != pl.Int64 and size >= 2**63:
            return "bigint unsigned" if dtype == pl.UInt64 else "decimal(39,0)"
        return "bigint" if is_key or size >= 2**31 else "int"
    if dtype.is_float():
        return "float" if dtype == pl.Float32 else "double"
    if dtype == pl.Date:
        return "date"
    return ("time" if dtype == pl.Time else "datetime") + "(6)" * bool(size)
