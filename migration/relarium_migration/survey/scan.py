"""Reads a staged table once, and hands each page to everything that needs it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future

import polars as pl
from sqlalchemy import URL

from relarium.schema import Column, Kind, Table
from relarium.sql.connect import connect, query, quote, quote_list
from relarium_migration.pages import Pager, can_seek

Sink = Callable[[pl.DataFrame], object]

MOST_ROWS_BY_OFFSET = 2_000_000
_NUMBERED = "relarium_numbered"


def scan_table(url: URL, table: Table, sinks: Sequence[Sink], pool: Executor) -> None:
    """The sinks work on one page, side by side, while the next is being read."""
    working: list[Future[object]] = []
    try:
        for page in _pages(url, table):
            for job in working:
                job.result()
            working = [pool.submit(sink, page) for sink in sinks]
    finally:
        for job in working:
            job.result()


def _pages(url: URL, table: Table) -> Iterator[pl.DataFrame]:
    if can_seek(table) or (table.rows or 0) <= MOST_ROWS_BY_OFFSET:
        yield from Pager(url, table)
        return
    # Skipping to each page would take quadratic time, so read a copy whose rows are numbered.
    number = Column(name=_NUMBERED, sql_type="bigint", kind=Kind.INTEGER)
    copy = Table(
        name=_NUMBERED, columns=(number, *table.columns), primary_key=(_NUMBERED,), rows=table.rows
    )
    with connect(url) as session:
        query(session, "SET sql_mode = 'ALLOW_INVALID_DATES', innodb_strict_mode = 0")
        query(
            session,
            f"CREATE TABLE {_NUMBERED} ({_NUMBERED} bigint AUTO_INCREMENT PRIMARY KEY)"
            f" SELECT {quote_list(table.column_names)} FROM {quote(table.name)}",
        )
    yield from (page.drop(_NUMBERED) for page in Pager(url, copy))
    with connect(url) as session:
        query(session, f"DROP TABLE {_NUMBERED}")
