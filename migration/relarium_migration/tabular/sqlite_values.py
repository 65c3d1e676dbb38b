"""Reads a SQLite table, in which any column may hold a value of any kind."""

import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from relarium.sql.connect import quote, quote_list
from relarium.sql.sqlite.storage import base_type, common_type, storage_class
from relarium_migration.source import Workshop
from relarium_migration.tabular.frames import column, holds, measured
from relarium_migration.tabular.spool import batched, spool

_DAY = r"[0-9]{4}-(0[0-9]|1[0-2])-([0-2][0-9]|3[01])"
_CLOCK = r":[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"
_TEMPORAL = {
    "date": _DAY,
    "datetime": rf"{_DAY}([ T]([01][0-9]|2[0-3]){_CLOCK})?",
    "time": rf"-?([0-7]?[0-9]?[0-9]|8[0-2][0-9]|83[0-8]){_CLOCK}",
}
_DECIMAL = re.compile(r"(?:decimal|decimal_text|numeric)\s*\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", re.I)
_POLARS_DIGITS = 38
_MARIADB_DIGITS = 65


def read_rows(
    database: sqlite3.Connection, table: str, declared: Mapping[str, str], workshop: Workshop
) -> pl.LazyFrame:
    """The values decide each column's type; where there are none, its `declared` type does."""
    names = list(declared)
    surveyed = ", ".join(f"group_concat(DISTINCT {storage_class(quote(name))})" for name in names)
    found = database.execute(f"SELECT {surveyed} FROM {quote(table)}").fetchone()
    storages = [set((text or "").split(",")) - {"", "null"} for text in found]
    dtypes = list(map(common_type, storages, declared.values()))
    raw = pl.Schema({str(at): pl.Binary if d == pl.String else d for at, d in enumerate(dtypes)})
    invalid: set[int] = set()

    def batches() -> Iterator[pl.DataFrame]:
        database.text_factory = bytes  # SQLite does not check that its text is UTF-8.
        try:
            for batch in batched(
                database.execute(f"SELECT {quote_list(names)} FROM {quote(table)}")
            ):
                cells = list(map(_series, zip(*batch, strict=True), raw.dtypes(), storages))
                invalid.update(
                    at for at, d in enumerate(dtypes) if d == pl.String and not _is_text(cells[at])
                )
                yield pl.DataFrame(dict(zip(raw, cells, strict=True)))
        finally:
            database.text_factory = str

    rows = spool(workshop.folder, raw, batches())
    for at, name in enumerate(names):
        if at in invalid:
            dtypes[at] = pl.Binary()
            workshop.notes.add("Text that is not UTF-8, stored as bytes", f"{table}.{name}")
        elif len(storages[at]) > 1 and not dtypes[at].is_numeric():
            kind = "text" if dtypes[at] == pl.String else "bytes"
            workshop.notes.add(f"Columns of mixed types, stored as {kind}", f"{table}.{name}")
    return rows.select(pl.nth(at).cast(dtypes[at]).alias(name) for at, name in enumerate(names))


def _series(values: Sequence[Any], dtype: pl.DataType, storages: set[str]) -> pl.Series:
    if dtype == pl.Binary and storages - {"text", "blob"}:
        values = [repr(v).encode() if isinstance(v, int | float) else v for v in values]
    return pl.Series(values=values, dtype=dtype)


def _is_text(values: pl.Series) -> bool:
    try:
        values.cast(pl.String)
    except pl.exceptions.PolarsError:
        return False
    return True


def conforming(rows: pl.LazyFrame, name: str, declared: str) -> pl.Expr | str | None:
    """If every value is of the declared type: the values in it or, where Polars has no such type,
    its name in MariaDB."""
    values, dtype, kind = column(rows, name), rows.collect_schema()[name], base_type(declared)
    if kind in _TEMPORAL and dtype == pl.String:
        conforms, digits = measured(
            rows,
            values.str.contains(f"^{_TEMPORAL[kind]}$").all(),
            values.str.extract(r"\.([0-9]+)$").str.len_bytes().max(),
        )
        return (f"{kind}({digits})" if digits else kind) if conforms else None
    if (match := _DECIMAL.fullmatch(declared)) is None or dtype == pl.Binary:
        return None
    precision, scale = int(match[1]), int(match[2] or 0)
    if not (0 < precision <= _MARIADB_DIGITS and scale <= min(precision, _POLARS_DIGITS)):
        return None
    text = values.cast(pl.String)
    exact = text.cast(pl.Decimal(min(precision, _POLARS_DIGITS), scale), strict=False)
    if dtype == pl.String:
        pattern = rf"^-?(0|[0-9]{{0,{precision - scale}}})(\.[0-9]{{0,{scale}}}0*)?$"
        condition = text.str.contains(pattern) & text.str.contains("[0-9]")
    else:
        back = exact.cast(pl.String).cast(pl.Float64)
        condition = back.eq_missing(values.cast(pl.Float64))
    if not holds(rows, condition):
        return None
    return exact if precision <= _POLARS_DIGITS else f"decimal({precision},{scale})"
