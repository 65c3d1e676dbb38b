"""A live database on another MariaDB or MySQL server, read over one connection at a time.

It is turned into a dump's statements, so it is no more trusted than a dump.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import pymysql
from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.schema import Schema, Table
from relarium.sql.connect import DatabaseError, Session, connect, query, quote
from relarium.sql.reflect import reflect
from relarium_migration.dump.restore import restore_statements
from relarium_migration.dump.statements import Statement
from relarium_migration.pages import Pager, count_rows
from relarium_migration.source import Workshop
from relarium_migration.sources.retry import retried
from relarium_migration.sqltext import EXACT_MODE, page_statements
from relarium_migration.survey.sql_download import table_definition

# Shutdown, connection killed, server gone, connection lost.
_DROPS = {0, 1053, 1927, 2006, 2013}
_FROM_SEQUENCE = re.compile(r" DEFAULT nextval\(`[^`]+`\.`[^`]+`\)")  # Sequences are not copied.

T = TypeVar("T")


def list_databases(server: URL) -> list[str]:
    with connect(server) as session:
        return [name for (name,) in query(session, "SHOW DATABASES")]


def _patiently(attempt: Callable[[], T]) -> T:
    def once() -> T:
        try:
            return attempt()
        except pymysql.MySQLError as error:
            kind = DatabaseError if error.args[0] in _DROPS else RelariumError
            raise kind(f"the upstream server answered: {error.args[-1]}.") from None

    return retried(once, DatabaseError, "Run again: the datasets that were finished are kept.")


@dataclass(frozen=True)
class _Snapshot:
    """A table as it stood before the copying began."""

    table: Table
    definition: str
    checksum: int | None


@dataclass(frozen=True)
class Upstream:
    url: URL
    """With the database's name."""
    only: Collection[str] | None = None
    """The tables to copy, if not all."""

    def digest(self) -> str:
        facts = [(s.definition, s.table.rows, s.checksum) for s in self._snapshots]
        return hashlib.sha256(ascii([facts, self._views]).encode()).hexdigest()

    def load(self, workshop: Workshop) -> None:
        restore_statements(workshop.url, self._statements(workshop), workshop.notes)

    def _ask(self, question: Callable[[Session], T]) -> T:
        def attempt() -> T:
            with connect(self.url) as session:
                query(session, f"SET {EXACT_MODE}, sql_quote_show_create = 1")
                return question(session)

        return _patiently(attempt)

    @cached_property
    def _schema(self) -> Schema:
        schema = _patiently(lambda: reflect(self.url))
        if self.only is None:
            return schema
        return Schema(tables=tuple(table for table in schema.tables if table.name in self.only))

    @cached_property
    def _snapshots(self) -> list[_Snapshot]:
        return [self._snapshot(table) for table in self._schema.tables]

    def _snapshot(self, table: Table) -> _Snapshot:
        def take(session: Session) -> _Snapshot:
            checksum = query(session, f"CHECKSUM TABLE {quote(table.name)}")[0][1]
            counted = table.model_copy(update={"rows": count_rows(session, table.name)})
            return _Snapshot(counted, table_definition(session, table.name), checksum)

        return self._ask(take)

    @cached_property
    def _views(self) -> dict[str, str | None]:
        """A view's definition is None where the account may not see it."""

        def definition(name: str) -> str | None:
            try:
                return self._ask(lambda session: table_definition(session, name))
            except RelariumError as error:
                if "denied" not in str(error):
                    raise
                return None

        return {name: definition(name) for name in self._schema.views}

    def _statements(self, workshop: Workshop) -> Iterator[Statement]:
        yield Statement(None, f"SET {EXACT_MODE}".encode())
        yield Statement(None, f"USE {quote(str(self.url.database))}".encode())
        for snapshot in self._snapshots:
            table, done = snapshot.table, 0
            yield Statement(None, _FROM_SEQUENCE.sub("", snapshot.definition).encode())
            pager = Pager(self.url, table)
            while not pager.is_finished:
                workshop.progress(f"copying {table.name}, {done:,} of {table.rows:,} rows")
                page = _patiently(pager.read)
                done += len(page)
                for text in page_statements(table, page):
                    yield Statement(None, text, is_literal=True)
        # Pages come over many connections, so no transaction can hold the tables still.
        for snapshot in self._snapshots:
            if self._snapshot(snapshot.table) != snapshot:
                name = snapshot.table.name
                raise RelariumError(f"table {name} changed while it was being copied. Run again.")
        for name, definition in self._views.items():
            if definition is None:
                workshop.notes.add("Views left out", f"{name} (the account lacks SHOW VIEW)")
            else:
                yield Statement(None, definition.encode())
