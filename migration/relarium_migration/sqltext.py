"""Writes rows as the SQL that inserts them."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from relarium.sql.connect import quote, quote_list

_STATEMENT_BYTES = 1_000_000
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\0": "\\0", "\n": "\\n", "\r": "\\r", "\x1a": "\\Z"}


def insert_statements(table: str, rows: pl.DataFrame) -> Iterator[bytes]:
    """INSERTs of about a megabyte each, without their delimiter."""
    head = f"INSERT INTO {quote(table)} ({quote_list(rows.columns)}) VALUES\n".encode()
    cells = [_literal(pl.nth(at), dtype) for at, dtype in enumerate(rows.dtypes)]
    joined = pl.concat_str([cell.fill_null("NULL") for cell in cells], separator=",")
    lines = rows.select(pl.concat_str(pl.lit("("), joined, pl.lit(")"))).to_series()
    batch = (lines.str.len_bytes().cast(pl.Int64).cum_sum() // _STATEMENT_BYTES).to_numpy()
    starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        yield head + lines[start:end].str.join(",\n").cast(pl.Binary).item()


def _literal(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Binary:
        return pl.concat_str(pl.lit("x'"), values.bin.encode("hex"), pl.lit("'"))
    text = values.cast(pl.String)
    if dtype.is_numeric():
        return text
    return pl.concat_str(pl.lit("'"), text.str.replace_many(_ESCAPES), pl.lit("'"))
