"""Writes rows as HTML a column at a time, which is many times faster than a template's loop."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from markupsafe import Markup

from relarium_webapp.sql.expressions import LONGEST_SHOWN, SHOWN_BYTES
from relarium_webapp.sql.values import Cell

NULL = "<i>NULL</i>"
TEXT_CELL, NUMBER_CELL = "<td>%s", '<td class="n">%s'


def plain_cells(values: Sequence[Any]) -> Sequence[Any]:
    """For numbers, dates and times, which hold nothing to escape."""
    return [NULL if value is None else value for value in values] if None in values else values


def text_cells(values: Sequence[str | None]) -> Sequence[str]:
    texts = [value or "" for value in values]
    if max(map(len, texts)) > LONGEST_SHOWN:
        texts = [t if len(t) <= LONGEST_SHOWN else f"{t[:LONGEST_SHOWN]}…" for t in texts]
    cells = escape("\0".join(texts), quote=False).split("\0")
    if len(cells) > len(texts):
        cells = [escape(text.replace("\0", "␀")) for text in texts]
    if None in values:
        return [NULL if v is None else cell for v, cell in zip(values, cells, strict=True)]
    return cells


def any_cells(values: Sequence[Cell]) -> Sequence[str]:
    def text(value: Cell) -> str | None:
        if not isinstance(value, bytes):
            return None if value is None else str(value)
        rest = f"… {len(value):,} B" if len(value) > SHOWN_BYTES else ""
        return f"0x{value[:SHOWN_BYTES].hex().upper()}{rest}"

    return text_cells([text(value) for value in values])


def join_rows(forms: Iterable[str], columns: Iterable[Sequence[Any]]) -> Markup:
    """HTML lets a cell and a row go without an end tag."""
    form = "<tr>" + "".join(forms)
    return Markup("\n".join(map(form.__mod__, zip(*columns, strict=True))))
