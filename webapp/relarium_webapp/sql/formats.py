"""Rows as JSON and as CSV."""

import csv
import io
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace

import orjson
from asyncmy.constants import FIELD_TYPE

from relarium_webapp.exports import spreadsheet_text
from relarium_webapp.sql.session import Result
from relarium_webapp.sql.values import DECODERS, Cell

_DECIMALS = (FIELD_TYPE.DECIMAL, FIELD_TYPE.NEWDECIMAL)
# These arrive as text and may begin with a minus, but cannot hold a formula.
_SIGNED = (*_DECIMALS, FIELD_TYPE.TIME)


def is_numeric(code: int) -> bool:
    return code in (*_DECIMALS, FIELD_TYPE.BIT) or DECODERS.get(code) in (int, float)


def dump_json(value: object) -> bytes:
    return orjson.dumps(value, default=lambda raw: {"base64": b64encode(raw).decode()})


def as_json(result: Result) -> bytes:
    return dump_json({"columns": result.columns, "rows": result.rows, "cut": result.cut})


def as_csv(result: Result) -> bytes:
    def written(cell: Cell, code: int) -> Cell:
        if isinstance(cell, bytes):
            return f"0x{cell.hex()}"
        return spreadsheet_text(cell) if isinstance(cell, str) and code not in _SIGNED else cell

    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(spreadsheet_text, result.columns))
    writer.writerows(map(written, row, result.types) for row in result.rows)
    return out.getvalue().encode()


def fit(result: Result, write: Callable[[Result], bytes], most_bytes: int) -> tuple[Result, bytes]:
    """Escaping makes text longer, so rows that came within the limit may not leave within it."""
    while len(body := write(result)) > most_bytes and result.rows:
        kept = len(result.rows) * most_bytes // len(body) * 9 // 10
        result = replace(result, rows=result.rows[:kept], cut="bytes")
    return result, body
