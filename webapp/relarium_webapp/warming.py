"""Reads every template, schema and board as a worker starts, so that no visitor waits for them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from anyio import to_thread
from sqlalchemy.exc import SQLAlchemyError

from relarium.sql.connect import DatabaseError
from relarium_webapp.boards import open_boards
from relarium_webapp.finding.search import search
from relarium_webapp.pages.render import compile_templates
from relarium_webapp.ranking.leaderboard import read_leaderboard
from relarium_webapp.ranking.tries import read_order
from relarium_webapp.site import Site


@asynccontextmanager
async def warming(site: Site) -> AsyncIterator[None]:
    task = asyncio.create_task(_warm(site))
    try:
        yield
    finally:
        task.cancel()


async def _warm(site: Site) -> None:
    await to_thread.run_sync(compile_templates)
    # If MariaDB is down, the first requests read what they need.
    with suppress(DatabaseError, SQLAlchemyError):
        await site.revisions.refresh()
        await to_thread.run_sync(search, site, [])
        for board in await to_thread.run_sync(open_boards, site):
            await to_thread.run_sync(read_order, site, board)
        await to_thread.run_sync(read_leaderboard, site)
