"""Brings the columns that foreign keys tie together to one type, without changing a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.tabular.frames import Frames, column, holds
from relarium_migration.tabular.links import Place
from relarium_migration.tabular.types import is_text_type

_DECIMAL_DIGITS = 38


@dataclass(frozen=True)
class _End:
    rows: pl.LazyFrame
    values: pl.Expr
    dtype: pl.DataType

    def survives(self, dtype: pl.DataType) -> bool:
        """Whether every value comes back from that type as it was."""
        if self.dtype == dtype:
            return True
        back = self.values.cast(dtype, strict=False).cast(self.dtype, strict=False)
        return holds(self.rows, back.eq_missing(self.values))

    def cast(self, dtype: pl.DataType) -> pl.Expr:
        values = self.values
        if dtype in (pl.String, pl.Binary) and self.dtype != pl.Binary:
            if self.dtype.is_numeric() and self.survives(pl.Int64()):
                values = values.cast(pl.Int64)  # 7.0 has to meet '7'.
            values = values.cast(pl.String)
            if self.dtype == pl.Datetime:
                values = values.str.strip_suffix(".000000")
        return values.cast(dtype)


def agreed(
    frames: Frames, groups: Sequence[Sequence[Place]], keys: SchemaFile, notes: Notes
) -> Frames:
    result = dict(frames)
    for group in groups:
        declared = [kind for table, name in group if (kind := keys.table(table).types.get(name))]
        ends = {
            (table, name): _End(rows, column(rows, name), rows.collect_schema()[name])
            for table, name in group
            for rows in [frames[table]]
            if name not in keys.table(table).types
        }
        if any(map(is_text_type, declared)):
            dtype: pl.DataType = pl.String()
        elif len({end.dtype for end in ends.values()}) > 1 or (declared and ends):
            filled = [end for end in ends.values() if not holds(end.rows, end.values.is_null())]
            dtype = _common(filled or list(ends.values())[:1])
        else:
            continue
        for (table, name), end in ends.items():
            if end.dtype == dtype:
                continue
            if holds(end.rows, end.values.is_null()):
                values = end.values.cast(pl.String).cast(dtype)
            else:
                values = end.cast(dtype)
                if _family(end.dtype) != _family(dtype):
                    change = f"{table}.{name} ({_family(end.dtype)} to {_family(dtype)})"
                    notes.add("Key columns that took the type of the other side", change)
            result[table] = result[table].with_columns(values)
    return result


def _common(ends: Sequence[_End]) -> pl.DataType:
    dtypes = {end.dtype for end in ends}
    if len(dtypes) == 1:
        return dtypes.pop()
    if pl.Binary() in dtypes:
        return pl.Binary()
    if dtypes == {pl.Date(), pl.Datetime("us")}:
        return pl.Datetime("us")
    if all(dtype.is_numeric() or dtype == pl.String for dtype in dtypes):
        scale = max((d.scale for d in dtypes if isinstance(d, pl.Decimal)), default=0)
        for dtype in (pl.Int64(), pl.UInt64(), pl.Decimal(_DECIMAL_DIGITS, scale), pl.Float64()):
            if all(end.survives(dtype) for end in ends):
                return dtype
    return pl.String()


def _family(dtype: pl.DataType) -> str:
    if dtype.is_integer():
        return "integer"
    return "text" if dtype == pl.String else dtype.base_type().__name__.lower()
