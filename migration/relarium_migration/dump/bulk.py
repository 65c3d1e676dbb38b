"""The fast way in for INSERTs of constants.

Small statements are merged, batches go over several sessions at once, and a large table gets its
plain indexes only after its rows, when the server can build them by sorting.
"""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field

import pymysql
from sqlalchemy import URL

from relarium.sql.connect import Session, query, quote
from relarium_migration.dump.infile import load_rows
from relarium_migration.dump.lanes import Job, Lanes, loading_session
from relarium_migration.dump.layout import Layout, read_layout
from relarium_migration.dump.statements import Statement
from relarium_migration.dump.verdicts import execute
from relarium_migration.notes import Notes

_BATCH_BYTES = 900_000


@dataclass(frozen=True)
class Mode:
    """The session variables that decide what a statement's values mean."""

    character_set_client: str = "utf8mb4"
    collation_connection: str = "utf8mb4_general_ci"
    sql_mode: str = ""
    time_zone: str = "+00:00"

    @property
    def statement(self) -> str:
        return "SET " + ", ".join(f"{name} = '{value}'" for name, value in asdict(self).items())

    @property
    def is_plain(self) -> bool:
        """Whether strings are UTF-8, and are read in the usual way."""
        is_utf8 = self.character_set_client[:4] == self.collation_connection[:4] == "utf8"
        return is_utf8 and not re.search("NO_BACKSLASH|EMPTY_STRING", self.sql_mode)


@dataclass
class _Filling:
    """A table, and how far its filling has come."""

    name: str
    layout: Layout
    head: bytes = b""
    waiting: list[Statement] = field(default_factory=list)
    waiting_bytes: int = 0
    jobs: list[Job] = field(default_factory=list)
    is_large: bool = False
    lacks_indexes: bool = False
    lacks_foreign_keys: bool = False
    indexing: list[Job] = field(default_factory=list)


class BulkLoader:
    def __init__(self, url: URL, notes: Notes) -> None:
        self._notes = notes
        self._lanes = Lanes(url)
        self._session = loading_session(url)
        query(self._session, Mode().statement)
        self._tables: dict[str, _Filling | None] = {}
        self._mode = Mode()
        self._waiting_bytes = 0

    def close(self) -> None:
        self._lanes.close()
        self._session.close()

    def set_mode(self, mode: Mode) -> None:
        if mode != self._mode:
            self._send_all()
            self._mode = mode

    @property
    def is_busy(self) -> bool:
        return bool(self._tables)

    def has_seen(self, table: str) -> bool:
        return table in self._tables

    def accepts(self, table: str, statement: Statement) -> bool:
        if table not in self._tables:
            layout = read_layout(self._session, table)
            self._tables[table] = _Filling(table, layout) if layout else None
        filling, head = self._tables[table], statement.insert_head()
        return filling is not None and head is not None and not filling.layout.may_number(head)

    def insert(self, table: str, statement: Statement) -> None:
        filling, head = self._tables[table], statement.insert_head()
        assert filling is not None and head is not None
        if head[0] != filling.head or len(statement.text) >= _BATCH_BYTES:
            self._send(filling)
            filling.head = head[0]
        filling.waiting.append(statement)
        filling.waiting_bytes += len(statement.text)
        self._waiting_bytes += len(statement.text)
        if filling.waiting_bytes >= _BATCH_BYTES:
            if not filling.is_large:
                self._begin_large(filling)
            self._send(filling)
        elif self._waiting_bytes > 8 * _BATCH_BYTES:
            self._send_all()

    def drain(self) -> None:
        """Wait until every row so far is stored."""
        self._send_all()
        self._lanes.drain()

    def settle(self) -> None:
        """Wait until the tables are as the dump has made them so far, indexes and keys included."""
        self._send_all()
        self._build_indexes()
        self._lanes.drain()
        for filling in filter(None, self._tables.values()):
            if filling.lacks_foreign_keys:
                self._add(self._session, filling.name, filling.layout.foreign_keys)
        self._tables.clear()

    def _send_all(self) -> None:
        if self._waiting_bytes:
            for filling in filter(None, self._tables.values()):
                self._send(filling)

    def _send(self, filling: _Filling) -> None:
        parts = filling.waiting
        if not parts:
            return
        self._waiting_bytes -= filling.waiting_bytes
        filling.waiting, filling.waiting_bytes = [], 0
        head = parts[0].insert_head()
        assert head is not None
        columns = filling.layout.loadable(head) if filling.is_large and self._mode.is_plain else {}

        def store(session: Session) -> None:
            rows = b",".join(part.text[head.end() :] for part in parts)
            if not (columns and load_rows(session, filling.name, columns, rows)):
                execute(session, head[0] + rows, filling.name, parts, self._notes)

        filling.jobs = [job for job in filling.jobs if not job.done()]
        after = filling.indexing if filling.layout.is_unordered else filling.jobs
        filling.jobs.append(self._lanes.submit(self._mode.statement, store, list(after)))

    def _begin_large(self, filling: _Filling) -> None:
        """A dump that turns to another large table has most likely finished the last one."""
        self._build_indexes()
        filling.is_large = True
        layout = filling.layout
        if not layout.indexes:
            return
        for job in filling.jobs:
            job.result()
        table = f"ALTER TABLE {quote(filling.name)} "
        # The server keeps an index that a counter, or another table's foreign key, depends on.
        with suppress(pymysql.OperationalError):
            if keys := layout.foreign_keys:
                query(self._session, table + ", ".join(f"DROP FOREIGN KEY {key}" for key in keys))
                filling.lacks_foreign_keys = True
            query(self._session, table + ", ".join(f"DROP KEY {key}" for key in layout.indexes))
            filling.lacks_indexes = True

    def _build_indexes(self) -> None:
        for filling in filter(None, self._tables.values()):
            if filling.lacks_indexes:
                self._build_indexes_of(filling)

    def _build_indexes_of(self, filling: _Filling) -> None:
        self._send(filling)
        filling.lacks_indexes = False
        job = self._lanes.submit(
            Mode().statement,
            lambda session: self._add(session, filling.name, filling.layout.indexes),
            list(filling.jobs),
        )
        filling.indexing = [job]
        filling.jobs.append(job)

    def _add(self, session: Session, table: str, definitions: dict[str, str]) -> None:
        additions = ", ".join(f"ADD {definition}" for definition in definitions.values())
        text = f"ALTER TABLE {quote(table)} {additions}".encode()
        execute(session, text, table, [Statement(None, text)], self._notes)
