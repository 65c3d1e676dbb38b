"""Chooses the rows of each table's box, and measures it."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from relarium.diagrams import Detail
from relarium.schema import Column, Schema, Table
from relarium.task import Target

LETTER = 7.3  # The advance of a 12px monospaced letter, rounded up.
ROW, HEAD, PAD, MARK = 20, 28, 10, 46
LONGEST_STACK = 36
LONGEST_TYPE = 22


@dataclass(frozen=True)
class Box:
    table: Table
    rows: tuple[tuple[Column, ...], ...]
    target: str | None
    absent: bool
    cell: int
    """The width of a column that shares its row with others."""
    width: int
    detail: Detail
    omitted: int

    @property
    def depth(self) -> int:
        """The rows, and the line that counts the columns left out."""
        return len(self.rows) + bool(self.omitted)

    @property
    def height(self) -> int:
        return HEAD + ROW * self.depth

    def row_of(self, columns: tuple[str, ...]) -> int:
        """The row at which a key's edge ends. The heading, row -1, stands in for a lost column."""
        return next((n for n, row in enumerate(self.rows) if row[0].name in columns[:1]), -1)


def measure(table: Table, schema: Schema, target: Target | None, detail: Detail) -> Box:
    aim = target.column if target and target.table == table.name else None
    absent, keyed = table.name not in schema.table_names, _keyed(table, schema) | {aim}
    shown = [column for column in table.columns if detail is Detail.ALL or column.name in keyed]
    rows = _stacked(shown, keyed) if len(shown) > LONGEST_STACK else [(c,) for c in shown]
    omitted = len(table.columns) - len(shown)

    def widest(columns: Iterable[Column]) -> int:
        texts = (label(column, aim) + type_label(column, detail) for column in columns)
        return MARK + max(map(_width, texts), default=0) + 3 * PAD

    cell = widest(column for row in rows[first_shared(rows) :] for column in row)
    heading = _width(table.name + count_label(table, absent)) + 4 * PAD
    footing = MARK + _width(omitted_label(omitted)) + PAD
    width = max(heading, footing, widest(shown), cell * max(map(len, rows), default=1))
    return Box(table, tuple(rows), aim, absent, cell, width, detail, omitted)


def _keyed(table: Table, schema: Schema) -> set[str]:
    """The columns of the table's own keys, and those that other tables refer to."""
    keyed = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    referring = (key for other in schema.tables for key in other.foreign_keys)
    return keyed.union(*(key.parent_columns for key in referring if key.parent == table.name))


def _stacked(columns: Sequence[Column], keyed: set[str | None]) -> list[tuple[Column, ...]]:
    """A wide table's keys keep a row each, for their edges. The rest stand side by side."""
    rest = [column for column in columns if column.name not in keyed]
    stacks = min(math.ceil(len(rest) / LONGEST_STACK), math.isqrt(len(rest) // 10) + 1)
    depth = math.ceil(len(rest) / max(stacks, 1))
    rows: list[tuple[Column, ...]] = [(c,) for c in columns if c.name in keyed]
    return rows + [tuple(rest[start::depth]) for start in range(depth)]


def first_shared(rows: Sequence[tuple[Column, ...]]) -> int:
    return next((number for number, row in enumerate(rows) if len(row) > 1), len(rows))


def omitted_label(count: int) -> str:
    return f"+ {count:,} column{'s' * (count != 1)}" if count else ""


def label(column: Column, aim: str | None) -> str:
    return column.name + " (target)" * (column.name == aim)


def type_label(column: Column, detail: Detail) -> str:
    text = column.sql_type if detail is Detail.ALL else ""
    return text if len(text) <= LONGEST_TYPE else text[: LONGEST_TYPE - 1] + "…"


def count_label(table: Table, absent: bool) -> str:
    if table.rows is None:
        return "absent" * absent
    return f"{table.rows:,} row{'s' * (table.rows != 1)}"


def _width(text: str) -> int:
    letters = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
    return math.ceil(letters * LETTER)
