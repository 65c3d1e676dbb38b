"""A copy of the visible columns in SQLite, with every key indexed. It holds no label."""

import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from relarium.errors import RelariumError
from relarium_learner.online.server import Server
from relarium_learner.online.store import ALWAYS, ROWS_A_CHUNK, WORD, Record, among
from relarium_learner.online.view import End

CACHE_KIB = 32 * 1024


class LocalCopy:
    """Tables and columns are numbered, since SQLite ignores a name's case and MariaDB may not.

    Each end of a key is stored once more in the server's canonical form, so that it matches by
    the server's collation.
    """

    placeholder = "?"

    def __init__(self, server: Server) -> None:
        self.view = view = server.view
        self._tables = {name: f"t{place}" for place, name in enumerate(view.schema.table_names)}
        self._values: dict[tuple[str, str], str] = {}
        self._keys: dict[End, list[str]] = {}
        # With no name, SQLite makes a private file and unlinks it, so not even a kill leaves it.
        self._copy = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._copy.close)
        with _reporting():
            for setting in ("temp_store=FILE", "journal_mode=OFF", f"cache_size=-{CACHE_KIB}"):
                self._copy.execute(f"PRAGMA {setting}")
            for table in self._tables:
                self._download(server, table)
            while view.is_temporal and self._inherit():
                pass
            self._copy.commit()

    def table(self, table: str) -> str:
        return self._tables[table]

    def value(self, table: str, column: str) -> str:
        return self._values[table, column]

    def mark(self, table: str) -> str:
        return "mark"

    def scatter(self) -> str:
        word = f"(rowid * 2654435761 & {WORD})"
        return f"({word} * {word} >> 15)"

    def moment(self, table: str) -> str:
        return "moment"

    def handles(self, end: End) -> list[str]:
        return self._keys[end]

    def compared(self, end: End) -> list[str]:
        return self._keys[end]

    def naming(self, targets: pl.DataFrame) -> tuple[str, Record]:
        return among(self, "mark", targets.to_series().to_list())

    def stream(self, sql: str, parameters: Record = ()) -> Iterator[Sequence[Record]]:
        with _reporting():
            cursor = self._copy.execute(sql, parameters)
            while chunk := cursor.fetchmany(ROWS_A_CHUNK):
                yield chunk

    def each(self, sql: str, parameters: Sequence[Record]) -> Iterator[Record]:
        with _reporting():
            for one in parameters:
                yield from self._copy.execute(sql, one)

    def _download(self, server: Server, table: str) -> None:
        own, name = server.own_moment(table), self._tables[table]
        fixed = {
            "mark": server.mark(table),
            "moment": f"COALESCE({own}, {ALWAYS})",
            "is_undated": f"{own} IS NULL",
        }
        columns: dict[str, str] = {}

        def stored(expression: str) -> str:
            return columns.setdefault(expression, f"c{len(columns)}")

        for column in self.view.inputs(table):
            self._values[table, column.name] = stored(server.value(table, column.name))
        for end in self.view.ends(table):
            self._keys[end] = [stored(part) for part in server.canonical(end)]
        names, selected = [*fixed, *columns.values()], [*fixed.values(), *columns]
        self._copy.execute(f"CREATE TABLE {name} ({', '.join(names)})")
        insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(names))})"
        for chunk in server.stream(f"SELECT {', '.join(selected)} FROM {server.table(table)}"):
            self._copy.executemany(insert, chunk)

        # With these, a list is counted and drawn from without a visit to the rows that it drops.
        order = ["moment", "mark"] if self.view.is_temporal else ["mark"]
        indexes = [", ".join([*self._keys[end], *order]) for end in self.view.ends(table)]
        indexes += ["mark"] * (table == self.view.target)
        for number, index in enumerate(dict.fromkeys(indexes)):
            self._copy.execute(f"CREATE INDEX {name}_{number} ON {name} ({index})")

    def _inherit(self) -> bool:
        """One round of `Timeline.of`. Whether it moved a row."""
        before = self._copy.total_changes
        for table, name in self._tables.items():
            for end in self.view.keys(table):
                pairs = zip(self._keys[end.other], self._keys[end], strict=True)
                joined = " AND ".join(f"p.{theirs} = {name}.{own}" for theirs, own in pairs)
                parents = f"{self._tables[end.key.parent]} AS p"
                latest = f"(SELECT MAX(p.moment) FROM {parents} WHERE {joined})"
                self._copy.execute(
                    f"UPDATE {name} SET moment = {latest} WHERE is_undated AND moment < {latest}"
                )
        return self._copy.total_changes > before


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RelariumError(
            f"Cannot keep the local copy: {error}. Set SQLITE_TMPDIR to a folder with room for it."
        ) from None
