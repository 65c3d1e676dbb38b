"""Reads a table a page at a time, with every value exactly as the server holds it.

Dates and times come as text, so that zero dates survive, and a geometry as the server's bytes.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.schema import Column, Kind, Table
from relarium.sql.connect import Session, query, quote, quote_list
from relarium.sql.read import read_query
from relarium_migration.sqltext import literals

_PAGE_BYTES = 4 << 20
_FIRST_PAGE_ROWS = 2_000
_EXACT = {
    Kind.DATE: Kind.TEXT,
    Kind.DATETIME: Kind.TEXT,
    Kind.TIME: Kind.TEXT,
    Kind.GEOMETRY: Kind.BINARY,
}


def exact_column(column: Column) -> Column:
    return column.model_copy(update={"kind": _EXACT.get(column.kind, column.kind)})


def count_rows(session: Session, table: str) -> int:
    return int(query(session, f"SELECT COUNT(*) FROM {quote(table)}")[0][0])


def can_seek(table: Table) -> bool:
    """Whether the primary key compares as it sorts, so that a page can start where one ended."""
    key = [table.column(name) for name in table.primary_key]
    unfit = ("enum", "set", "float", "double")
    return bool(key) and not any(column.sql_type.startswith(unfit) for column in key)


@dataclass
class Pager:
    """`table.rows` must be known. A `read` that fails can be tried again."""

    url: URL
    table: Table
    _done: int = 0
    _page_rows: int = _FIRST_PAGE_ROWS
    _after: str = ""

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """At least one page, so that an empty table has its types too."""
        yield self.read()
        while not self.is_finished:
            yield self.read()

    @property
    def is_finished(self) -> bool:
        return self._done >= (self.table.rows or 0)

    def read(self) -> pl.DataFrame:
        table, seeks = self.table, can_seek(self.table)
        order = f"ORDER BY {quote_list(table.primary_key)}" * bool(table.primary_key)
        rest = f"{self._after} {order} LIMIT {self._page_rows} OFFSET {0 if seeks else self._done}"
        columns = [exact_column(column) for column in table.columns]
        page = read_query(self.url, columns, f"FROM {quote(table.name)} {rest}")
        if len(page) != min(self._page_rows, (table.rows or 0) - self._done):
            raise RelariumError(f"table {table.name} changed while it was being read. Run again.")
        self._done += len(page)
        if not self.is_finished:
            self._page_rows = max(1, len(page) * _PAGE_BYTES // max(1, int(page.estimated_size())))
            self._page_rows = min(self._page_rows, 200_000)
            self._after = _after(page, table.primary_key) if seeks else ""
        return page


def _after(page: pl.DataFrame, key: tuple[str, ...]) -> str:
    """Spelled out, since the server does not use an index for `(a, b) > (1, 2)`."""
    last = page.tail(1)
    values = literals(pl.DataFrame([last[name] for name in key])).row(0)
    condition = ""
    for name, value in reversed(list(zip(map(quote, key), values, strict=True))):
        tie = f" OR ({name} = {value} AND ({condition}))" if condition else ""
        condition = f"{name} > {value}{tie}"
    return f"WHERE {condition}"
