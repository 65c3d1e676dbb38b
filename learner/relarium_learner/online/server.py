"""The rows on a live MariaDB or MySQL server, read with no right but SELECT."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

import polars as pl
import pymysql
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.schema import Column, Kind
from relarium.sql.connect import DatabaseError, connect
from relarium_learner.online import expressions
from relarium_learner.online.expressions import identifier
from relarium_learner.online.inheritance import Chain, find_chains, moment_of
from relarium_learner.online.store import ROWS_A_CHUNK, WORD, Record, among, read_all
from relarium_learner.online.view import End, View

ALIAS = "t"
CHARACTERS_A_TRIP = 50_000
"""The memory that the server takes to plan a union grows with its text."""
MOST_ROWS_WITHOUT_INDEX = 5_000
"""Without an index, each row of a batch costs a scan of the table."""


class Server:
    placeholder = "%s"

    def __init__(self, url: URL, view: View) -> None:
        if url.get_backend_name() not in ("mysql", "mariadb"):
            raise RelariumError(
                f"Online and local loading read MariaDB and MySQL, not {url.get_backend_name()}. "
                "Use --loading memory."
            )
        self.view, self._url, self._session = view, url, connect(url)
        self._searchable: set[End] = set()

    def close(self) -> None:
        self._session.close()

    def table(self, table: str, alias: str = ALIAS) -> str:
        return f"{identifier(table)} AS {alias}"

    def value(self, table: str, column: str) -> str:
        return expressions.value(self.view.column(table, column), ALIAS)

    def mark(self, table: str) -> str:
        return expressions.mark(self.view.identity(table), ALIAS)

    def scatter(self) -> str:
        return f"CAST(RAND(1) * {WORD} AS SIGNED)"

    def moment(self, table: str) -> str:
        return moment_of(self, table, self._chains[table], ALIAS)

    def own_moment(self, table: str, alias: str = ALIAS) -> str:
        time = self.view.time(table)
        return "NULL" if time is None else expressions.moment(time, alias, self.view.is_dated)

    def canonical(self, end: End, alias: str = ALIAS) -> list[str]:
        return [expressions.canonical(own, alias, *pair) for own, pair in self._parts(end)]

    def handles(self, end: End) -> list[str]:
        return [
            expressions.value(own, ALIAS) if expressions.is_plain(*pair) else canonical
            for (own, pair), canonical in zip(self._parts(end), self.canonical(end), strict=True)
        ]

    def compared(self, end: End, alias: str = ALIAS) -> list[str]:
        self._check_index(end)
        parts = zip(self._parts(end), self.canonical(end, alias), strict=True)
        return [
            identifier(alias, own.name) if expressions.is_plain(*pair) else canonical
            for (own, pair), canonical in parts
        ]

    def naming(self, targets: pl.DataFrame) -> tuple[str, Record]:
        """By key where an index can serve, or else by one scan for the marks."""
        target, (marks, *keys) = self.view.target, targets.get_columns()
        columns = [self.view.column(target, name) for name in self.view.primary_key(target)]
        is_odd = any(column.kind in (Kind.TIME, Kind.GEOMETRY) for column in columns)
        if not keys or is_odd or any(key.has_nulls() for key in keys):
            return among(self, self.mark(target), marks.to_list())
        one = " AND ".join(f"{identifier(ALIAS, column.name)} = %s" for column in columns)
        return " OR ".join([one] * len(marks)), tuple(chain(*zip(*keys, strict=True)))

    def stream(self, sql: str, parameters: Record = ()) -> Iterator[Sequence[Record]]:
        try:
            with self._session.cursor(SSCursor) as cursor:
                cursor.execute(sql, parameters)
                while chunk := cursor.fetchmany(ROWS_A_CHUNK):
                    yield chunk
        except pymysql.MySQLError as error:
            raise DatabaseError(
                f"Cannot read {self._url.database} at {self._url.host}: {error.args[-1]}. Check "
                "that the server runs. If it ends long queries, use --loading local."
            ) from None

    def each(self, sql: str, parameters: Sequence[Record]) -> Iterator[Record]:
        """Each part of the union keeps its own LIMIT, so the server never holds a hub whole."""
        count = max(CHARACTERS_A_TRIP // len(sql), 1)
        for first in range(0, len(parameters), count):
            trip = parameters[first : first + count]
            yield from read_all(
                self, " UNION ALL ".join([f"({sql})"] * len(trip)), tuple(chain(*trip))
            )

    @cached_property
    def _chains(self) -> dict[str, list[Chain]]:
        return find_chains(self)

    def _parts(self, end: End) -> Iterator[tuple[Column, tuple[Column, Column]]]:
        """Each column of this end, with the child's and the parent's column."""
        for own, theirs in zip(end.key.columns, end.key.parent_columns, strict=True):
            pair = self.view.column(end.child, own), self.view.column(end.key.parent, theirs)
            yield pair[end.is_parent], pair

    def _check_index(self, end: End) -> None:
        if end in self._searchable:
            return
        leading = read_all(
            self,
            "SELECT column_name FROM information_schema.statistics WHERE table_schema = DATABASE()"
            " AND table_name = %s AND seq_in_index = 1 AND index_type IN ('BTREE', 'HASH')",
            (end.table,),
        )
        bare = [(own.name,) for own, pair in self._parts(end) if expressions.is_plain(*pair)]
        beyond = f"SELECT 1 FROM {self.table(end.table)} LIMIT 1 OFFSET {MOST_ROWS_WITHOUT_INDEX}"
        if not set(bare) & set(leading) and read_all(self, beyond):
            place = f"{end.table}.{'+'.join(end.columns)}"
            cause, remedy = "has no index", "Index it"
            if not bare:
                cause = f"can use no index for its key to {end.other.table}"
                remedy = "Give both ends one numeric type or collation"
            raise RelariumError(
                f"{place} {cause}, so online loading would scan the table for every row of a "
                f"batch. {remedy}, or use --loading local."
            )
        self._searchable.add(end)
