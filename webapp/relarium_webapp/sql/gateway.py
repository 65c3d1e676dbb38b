"""The site's connections to the datasets. Each kind of work has a pool, so none starves another."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from relarium.catalogue.accounts import reader_url
from relarium.settings import Settings
from relarium_webapp.sql.pool import Pool
from relarium_webapp.sql.session import Session


@dataclass(frozen=True)
class Gateway:
    pages: Pool
    """For pages of a table that need no scan."""
    searches: Pool
    console: Pool
    most_rows: int
    most_bytes: int
    backstop: str
    """The server's own limit of time, for a query whose worker has died."""


@asynccontextmanager
async def open_gateway(settings: Settings) -> AsyncIterator[Gateway]:
    seconds, most_bytes = settings.query_seconds, settings.query_mb * 1_000_000
    backstop = f"max_statement_time = {seconds + 1:f}"
    connect = partial(Session.open, reader_url(settings), most_bytes)
    # A cursor may hold an impossible date, and a sort must see as much of a text as `<` does.
    setup = f"SET {backstop}, sql_mode = 'ALLOW_INVALID_DATES', max_sort_length = 16384"
    pools = (
        Pool("pages of tables", seconds, partial(connect, setup)),
        Pool("sorts and filters", seconds, partial(connect, setup)),
        Pool("queries", seconds, connect),
    )
    yield Gateway(*pools, settings.query_rows, most_bytes, backstop)
    for pool in pools:
        await pool.close()
