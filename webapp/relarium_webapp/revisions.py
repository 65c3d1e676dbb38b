"""Tells a worker, at each request, whether the catalogue has changed."""

import asyncio

import asyncmy
from sqlalchemy import URL

from relarium.catalogue.tables import CATALOGUE, revisions
from relarium.sql.connect import DatabaseError

PATIENCE_SECONDS = 5


class Revisions:
    """Only the event loop may refresh it; any thread may read it."""

    def __init__(self, url: URL) -> None:
        self.total = -1
        """Differs after any change."""
        self._numbers: dict[str, int] = {}
        self._url = url
        self._session: asyncmy.Connection | None = None
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[None] | None = None

    def of(self, subject: str) -> int:
        return self._numbers.get(subject, 0)

    async def refresh(self) -> None:
        """See all that was committed before this call. Calls that wait together share a query."""
        if self._next is None:
            self._next = asyncio.create_task(self._look())
        await asyncio.shield(self._next)

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None

    async def _look(self) -> None:
        async with self._turn:
            self._next = None
            # The server may have dropped an idle connection, so an old one gets a second try.
            for is_last in (self._session is None, True):
                try:
                    async with asyncio.timeout(PATIENCE_SECONDS):
                        await self._read()
                    return
                except (asyncmy.errors.MySQLError, OSError) as error:
                    self.close()
                    if is_last:
                        raise DatabaseError(f"The catalogue does not answer: {error!r}") from None

    async def _read(self) -> None:
        if self._session is None:
            login = self._url.translate_connect_args(username="user")
            self._session = await asyncmy.connect(**login, database=CATALOGUE, autocommit=True)
        async with self._session.cursor() as cursor:
            await cursor.execute(f"SELECT COALESCE(SUM(number), 0) FROM {revisions.name}")
            (total,) = await cursor.fetchone()
            if total != self.total:
                await cursor.execute(f"SELECT subject, number FROM {revisions.name}")
                self._numbers = dict(await cursor.fetchall())
                self.total = sum(self._numbers.values())
