"""Chooses the MariaDB type that holds every value of a column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from relarium_migration.schema_file import SchemaFile
from relarium_migration.tabular.frames import Frames, measured
from relarium_migration.tabular.links import Place

# Text compares byte by byte, as it does in the file that it came from.
COLLATION = "utf8mb4_nopad_bin"

_LONGEST_VARCHAR = 255
_LONGEST_KEY = 768
# InnoDB keeps a row in 8,126 bytes, but for long values of over 40 bytes, which it stores apart.
_ROW_BYTES = 8_000
_LONGEST_INLINE = 40
_MOST_COLUMNS = 1_017
_CROWDED_VARCHAR = 10  # That many columns of this length stay within the 65,535 declared bytes.


@dataclass(frozen=True)
class Shape:
    """How a table is stored."""

    types: dict[str, str]
    row_bytes: int
    """No row is larger."""
    fits_innodb: bool


@dataclass(frozen=True)
class _Extent:
    dtype: pl.DataType
    size: int
    """The longest length, the greatest magnitude, or whether there are parts of a second."""
    bytes: int


def is_text_type(sql_type: str) -> bool:
    return bool(re.match(r"(\w*char|\w*text|enum|set|json|inet\d|uuid)\b", sql_type, re.I))


def is_integer_type(sql_type: str) -> bool:
    return bool(re.match(r"(tiny|small|medium|big)?int(eger)?\b", sql_type, re.I))


def shapes(frames: Frames, groups: Sequence[Sequence[Place]], keys: SchemaFile) -> dict[str, Shape]:
    """`groups` are the columns that foreign keys tie together."""
    extents = {table: _extents(rows) for table, rows in frames.items()}
    settled = {table: dict(keys.table(table).types) for table in frames}
    alone = [[(table, name)] for table in frames for name in keys.table(table).primary_key or ()]
    for group in [*groups, *alone]:
        declared = next((settled[t][name] for t, name in group if name in settled[t]), "")
        free = [(table, name) for table, name in group if name not in settled[table]]
        size = max((extents[table][name].size for table, name in free), default=0)
        for table, name in free:
            settled[table][name] = _key_type(extents[table][name].dtype, size, declared)
    return {table: _shape(rows, extents[table], settled[table]) for table, rows in frames.items()}


def _key_type(dtype: pl.DataType, size: int, other_side: str) -> str:
    if dtype.is_integer() and (is_integer_type(other_side) or "decimal" in other_side.lower()):
        return other_side
    if dtype.is_integer():
        size = max(size, 2**31)
    collation = re.search(r" (character set|collate) [\w ]+$", other_side, re.I)
    suffix = collation[0] if collation and dtype == pl.String else ""
    return _sql_type(dtype, size, _LONGEST_KEY) + suffix


def _shape(rows: pl.LazyFrame, extents: Mapping[str, _Extent], settled: Mapping[str, str]) -> Shape:
    row_bytes = sum(extent.bytes + 2 for extent in extents.values())
    is_crowded = row_bytes > _ROW_BYTES
    longest = _LONGEST_VARCHAR
    if sum(min(extent.bytes, 4 * longest) + 2 for extent in extents.values()) > _ROW_BYTES:
        longest = _CROWDED_VARCHAR
    types = {
        name: settled.get(name) or _sql_type(extent.dtype, extent.size, longest)
        for name, extent in extents.items()
    }
    fits = not is_crowded or _widest_row(rows, extents, types) <= _ROW_BYTES
    return Shape(types, row_bytes, fits and len(types) <= _MOST_COLUMNS)


def _widest_row(
    rows: pl.LazyFrame, extents: Mapping[str, _Extent], types: Mapping[str, str]
) -> int:
    """The most bytes that InnoDB would have to keep in one row."""
    cells = []
    for at, (name, extent) in enumerate(extents.items()):
        if extent.dtype in (pl.String, pl.Binary):
            size = pl.nth(at).cast(pl.Binary).bin.size()
            if extent.bytes > _LONGEST_VARCHAR or re.match(r"\w*(text|blob)", types[name], re.I):
                size = (
                    pl.when(size > _LONGEST_INLINE).then(_LONGEST_INLINE // 2 + 1).otherwise(size)
                )
            cells.append(size + 1)
        else:
            cells.append(pl.nth(at).is_not_null().cast(pl.UInt32) * extent.bytes)
    total = pl.sum_horizontal(cell.alias(str(at)) for at, cell in enumerate(cells))
    return int(measured(rows, total.max())[0] or 0) + len(cells) // 8


def _extents(rows: pl.LazyFrame) -> dict[str, _Extent]:
    schema = rows.collect_schema()
    pairs = [_measures(pl.nth(at), dtype) for at, dtype in enumerate(schema.dtypes())]
    found = [int(value or 0) for value in measured(rows, *(m for pair in pairs for m in pair))]
    return {
        name: _Extent(dtype, size, bytes_)
        for (name, dtype), size, bytes_ in zip(schema.items(), found[::2], found[1::2], strict=True)
    }


def _measures(values: pl.Expr, dtype: pl.DataType) -> tuple[pl.Expr, pl.Expr]:
    if dtype == pl.String:
        return values.str.len_chars().max(), values.str.len_bytes().max()
    if dtype == pl.Binary:
        return values.bin.size().max(), values.bin.size().max()
    if dtype.is_integer():
        size = values.cast(pl.Int128).abs().max()
        return size, pl.when(size < 2**31).then(4).otherwise(8)
    if dtype in (pl.Datetime, pl.Time):
        return values.dt.microsecond().max(), pl.lit(8)
    if isinstance(dtype, pl.Decimal):
        return pl.lit(0), pl.lit(dtype.precision // 2 + 2)
    return pl.lit(0), pl.lit(8 if dtype == pl.Float64 else 4)


def _sql_type(dtype: pl.DataType, size: int, longest: int) -> str:
    if dtype == pl.String:
        return f"varchar({max(size, 1)})" if size <= longest else "longtext"
    if dtype == pl.Binary:
        return f"varbinary({max(size, 1)})" if size <= longest else "longblob"
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision},{dtype.scale})"
    if dtype.is_integer():
        if dtype != pl.Int64 and size >= 2**63:
            return "bigint unsigned" if dtype == pl.UInt64 else "decimal(39,0)"
        return "bigint" if size >= 2**31 else "int"
    if dtype.is_float():
        return "float" if dtype == pl.Float32 else "double"
    if dtype == pl.Date:
        return "date"
    return ("time" if dtype == pl.Time else "datetime") + "(6)" * bool(size)
