"""A few connections, each lent for a limited time."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from asyncmy.errors import InterfaceError, MySQLError

from relarium.errors import RelariumError
from relarium.sql.connect import DatabaseError
from relarium_webapp.refusals import TooManyError
from relarium_webapp.sql.session import Session

T = TypeVar("T")

PLACES = 4
WAIT_SECONDS = 1
# The server is stopping, has ended the connection, or has gone.
_LOST = {1053, 1927, 2006, 2013}
_TIMED_OUT = 1969
_LONGEST_ERROR = 600


class Pool:
    def __init__(self, work: str, seconds: float, connect: Callable[[], Awaitable[Session]]):
        self._work, self._seconds, self._connect = work, seconds, connect
        self._places = asyncio.Semaphore(PLACES)
        self._idle: list[Session] = []
        self._endings: set[asyncio.Task[None]] = set()

    async def run(self, job: Callable[[Session], Awaitable[T]]) -> T:
        """`job` runs again if its connection proves dead, so it must only read."""
        await self._take_place()
        session = None
        try:
            session = self._idle.pop() if self._idle else await self._connect()
            try:
                return await self._attempt(job, session)
            except DatabaseError:
                session.close()
                session = None
            session = await self._connect()
            return await self._attempt(job, session)
        finally:
            self._give_back(session)

    async def close(self) -> None:
        if self._endings:
            await asyncio.wait(self._endings, timeout=WAIT_SECONDS)
        for session in self._idle:
            session.close()

    async def _take_place(self) -> None:
        try:
            async with asyncio.timeout(WAIT_SECONDS if self._places.locked() else None):
                await self._places.acquire()
        except TimeoutError:
            busy = f"The site is busy with other {self._work}. Try again in a few seconds."
            raise TooManyError(busy, round(self._seconds) or 1) from None

    async def _attempt(self, job: Callable[[Session], Awaitable[T]], session: Session) -> T:
        try:
            async with asyncio.timeout(self._seconds):
                return await job(session)
        except TimeoutError:
            raise self._too_slow() from None
        except UnicodeDecodeError:
            raise RelariumError("A value is not valid UTF-8. Select it with HEX().") from None
        except MySQLError as error:
            code = error.args[0]
            if isinstance(error, InterfaceError) or code in _LOST:
                raise DatabaseError(f"The connection broke: {error!r}") from None
            if code == _TIMED_OUT:
                raise self._too_slow() from None
            line = " ".join(str(error.args[-1]).split())[:_LONGEST_ERROR]
            raise RelariumError(f"MariaDB error {code}: {line}") from None

    def _too_slow(self) -> RelariumError:
        return RelariumError(
            f"The query was stopped at the limit of {self._seconds:g} s. "
            "Narrow it, or run it in a SQL client or on a download."
        )

    def _give_back(self, session: Session | None) -> None:
        if session is not None and session.is_midway:
            session.close()
            ending = asyncio.create_task(self._end(session.number))
            self._endings.add(ending)
            ending.add_done_callback(self._endings.discard)
            return
        if session is not None:
            self._idle.append(session)
        self._places.release()

    async def _end(self, number: int) -> None:
        """A query outlives its socket, and for a while even KILL. Till then it keeps its place."""
        killer = None
        try:
            with suppress(DatabaseError, MySQLError):
                killer = await self._connect()
                while True:  # KILL fails once there is no such connection.
                    await killer.read(f"KILL CONNECTION {number}")
                    await asyncio.sleep(0.02)
        finally:
            if killer is not None:
                killer.close()
            self._places.release()
