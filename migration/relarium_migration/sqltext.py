"""Writes rows as the SQL that inserts them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from relarium.schema import Table
from relarium.sql.connect import quote, quote_list

# Under these settings every value that a server holds goes back in unchanged.
EXACT_MODE = (
    "NAMES utf8mb4, time_zone = '+00:00', sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES'"
)

_STATEMENT_BYTES = 1_000_000
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\0": "\\0", "\n": "\\n", "\r": "\\r", "\x1a": "\\Z"}


def literals(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(cell.alias(str(at)) for at, cell in enumerate(_cells(rows)))


def insert_statements(table: str, rows: pl.DataFrame) -> Iterator[bytes]:
    """INSERTs of about a megabyte each, without their delimiter."""
    head = f"INSERT INTO {quote(table)} ({quote_list(rows.columns)}) VALUES\n(".encode()
    lines = rows.select(pl.concat_str(_cells(rows), separator=",").alias("line")).to_series()
    batch = ((lines.str.len_bytes().cast(pl.Int64) + 4).cum_sum() // _STATEMENT_BYTES).to_numpy()
    starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield b"".join([head, lines[start:end].str.join("),\n(").cast(pl.Binary).item(), b")"])


def page_statements(table: Table, page: pl.DataFrame) -> Iterator[bytes]:
    """The INSERTs for a page of a table, less the columns that the server computes."""
    stored = pl.DataFrame([page[c.name] for c in table.columns if not c.generated])
    return insert_statements(table.name, stored)


def _cells(rows: pl.DataFrame) -> list[pl.Expr]:
    return [_literal(pl.nth(at), dtype).fill_null("NULL") for at, dtype in enumerate(rows.dtypes)]


def _literal(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Binary:
        return pl.concat_str(pl.lit("x'"), values.bin.encode("hex"), pl.lit("'"))
    text = values.cast(pl.String)
    if dtype.is_numeric():
        return text
    return pl.concat_str(pl.lit("'"), text.str.replace_many(_ESCAPES), pl.lit("'"))
