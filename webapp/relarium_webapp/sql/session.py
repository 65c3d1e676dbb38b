"""One connection, which takes one statement at a time and stops reading at a set number of bytes.

asyncmy offers no way to do either, nor to reset a session, so this file alone uses its insides.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import asyncmy
from asyncmy.constants import CLIENT
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError
from sqlalchemy import URL

from relarium.sql.connect import DatabaseError
from relarium_webapp.sql.values import DECODERS, Row, with_bits_read

_COM_RESET_CONNECTION = 0x1F
_CONNECT_SECONDS = 3


class OverflowedError(Exception):
    """The answer has more bytes than allowed."""


@dataclass(frozen=True)
class Result:
    columns: list[str]
    types: list[int]
    rows: list[Row]
    cut: str | None = None
    """The limit that ended it early: `rows` or `bytes`."""


class _Meter(asyncio.BufferedProtocol):
    """Stands between the socket and the driver, which would read a cell of any size."""

    def __init__(self, transport: Any) -> None:
        self.left = 0
        self._transport, self._driver = transport, transport.get_protocol()
        transport.set_protocol(self)

    def get_buffer(self, sizehint: int) -> Any:
        return self._driver.get_buffer(sizehint)[: max(self.left, 1)]

    def buffer_updated(self, nbytes: int) -> None:
        self.left -= nbytes
        self._driver.buffer_updated(nbytes)
        if self.left < 0:
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._driver.connection_lost(exc)


class Session:
    def __init__(self, connection: asyncmy.Connection, most_bytes: int) -> None:
        self.number: int = connection.thread_id()
        self.is_midway = False
        """Whether the server may still be working on the last statement."""
        self._connection, self._most_bytes = connection, most_bytes
        self._meter = _Meter(connection._transport)
        self._database: str | None = None
        self._is_resetting = False

    @classmethod
    async def open(cls, url: URL, most_bytes: int, setup: str | None = None) -> Self:
        login = url.translate_connect_args(username="user")
        connection = asyncmy.Connection(**login, autocommit=True, conv=DECODERS, init_command=setup)
        connection._client_flag &= ~CLIENT.MULTI_STATEMENTS
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                await connection.connect()
        except (MySQLError, OSError) as error:
            raise DatabaseError(f"Cannot connect as {url.username}: {error!r}") from None
        return cls(connection, most_bytes)

    def close(self) -> None:
        self._connection.close()

    async def read(self, sql: str) -> tuple[Row, ...]:
        """The whole answer to a statement that the site wrote."""
        self._meter.left, self.is_midway = self._most_bytes, True
        cursor = self._connection.cursor()
        try:
            await cursor.execute(sql)
        except MySQLError:
            self.is_midway = self._meter.left < 0
            if not self.is_midway:
                raise
        if self._meter.left < 0:
            raise OverflowedError
        self.is_midway = False
        return tuple(await cursor.fetchall())

    async def visit(self, database: str, sql: str, most_rows: int) -> Result:
        """What fits of the answer to a visitor's statement, which leaves nothing behind."""
        connection = self._connection
        self._meter.left = self._most_bytes
        if self._is_resetting:
            self._is_resetting = False
            await connection._read_ok_packet()
        if database != self._database:
            await connection.select_db(database)
            self._database = database
        if "found_rows" in sql.lower():  # The one thing that a reset keeps.
            await connection.query("SELECT 1 LIMIT 0")
        try:
            return await self._stream(sql, most_rows)
        finally:
            if not self.is_midway:
                # The next visit reads the reply, so that nobody waits for it.
                self._is_resetting = True
                with suppress(MySQLError):
                    await connection._execute_command(_COM_RESET_CONNECTION, b"")

    async def _stream(self, sql: str, most_rows: int) -> Result:
        cursor = self._connection.cursor(SSCursor)
        rows: list[Row] = []
        cut, self.is_midway = None, True
        try:
            await cursor.execute(sql)
            # One row more shows that there are more, and a second that the server has not stopped.
            while len(rows) < most_rows + 2 and (row := await cursor.fetchone()) is not None:
                rows.append(row)
        except MySQLError:
            if self._meter.left >= 0:
                self.is_midway = False
                raise
            cut = "bytes"
        self.is_midway = self._meter.left < 0 or len(rows) == most_rows + 2
        fields = cursor.description or ()
        if rows:
            rows = with_bits_read(rows, self._connection._result.fields)
        names, types = [field[0] for field in fields], [field[1] for field in fields]
        return Result(names, types, rows[:most_rows], "rows" if len(rows) > most_rows else cut)
