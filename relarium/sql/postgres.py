"""A PostgreSQL database as typed tables, read in read-only transactions."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polars as pl
import psycopg
from psycopg.sql import SQL, Composed, Identifier
from sqlalchemy import URL

from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium.sql.connect import DatabaseError
from relarium.sql.postgres_types import UNBOUNDED, WHOLE, Reading, reading_of, typed

_Session = psycopg.Connection[tuple[Any, ...]]

# A domain is followed down to its base type. A partition's rows are read through its parent.
_COLUMNS = """
WITH RECURSIVE based (id, base, modifier) AS (
    SELECT oid, oid, -1 FROM pg_type WHERE typtype != 'd'
    UNION ALL
    SELECT t.oid, b.base, GREATEST(t.typtypmod, b.modifier)
    FROM pg_type t JOIN based b ON t.typbasetype = b.id
)
SELECT c.oid, n.nspname, c.relname, pg_table_is_visible(c.oid), a.attnum, a.attname, t.typname,
    t.typcategory = 'A', format_type(t.oid, GREATEST(a.atttypmod, b.modifier)), a.attnotnull
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN based b ON b.id = a.atttypid
JOIN pg_type t ON t.oid = b.base
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
    AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
    AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY c.oid, a.attnum
"""
_KEYS = """
SELECT conrelid, conkey, confrelid, confkey FROM pg_constraint
WHERE contype IN ('p', 'f') AND conparentid = 0
"""


@dataclass(frozen=True)
class _Reader:
    url: URL
    places: Mapping[str, Identifier]
    readings: Mapping[tuple[str, str], Reading]

    def __call__(self, table: Table, names: Sequence[str]) -> pl.DataFrame:
        selected = (
            SQL(self.readings[table.name, name].expression).format(column=Identifier(name))
            for name in names
        )
        # The constant keeps a row of one NULL from being an empty line.
        statement = SQL("COPY (SELECT 0, {} FROM {}) TO STDOUT (FORMAT CSV)").format(
            SQL(", ").join(selected), self.places[table.name]
        )
        content = io.BytesIO()
        with _session(self.url) as session, session.cursor().copy(statement) as copy:
            content.writelines(copy)
        texts = {str(place): pl.String for place in range(len(names) + 1)}
        rows = pl.DataFrame(schema=texts)
        if content.tell():
            rows = pl.read_csv(content.getvalue(), has_header=False, schema=texts)
        return pl.DataFrame(list(map(typed, rows.get_columns()[1:], map(table.column, names))))


def open_postgres(url: URL) -> tuple[Schema, Callable[[Table, Sequence[str]], pl.DataFrame]]:
    """A table outside the search path is named `SCHEMA.TABLE`."""
    names: dict[int, str] = {}
    places: dict[str, Identifier] = {}
    readings: dict[tuple[str, str], Reading] = {}
    columns: dict[int, dict[int, Column]] = defaultdict(dict)
    with _session(url) as session:
        for row in session.execute(_COLUMNS).fetchall():
            oid, space, table, is_on_path, number, name, base, is_array, spelled, is_required = row
            names[oid] = table if is_on_path else f"{space}.{table}"
            place = places[names[oid]] = Identifier(space, table)
            reading = reading_of(base, spelled, is_array)
            if reading is UNBOUNDED and session.execute(_all_whole(place, name)).fetchall()[0][0]:
                reading = WHOLE
            readings[names[oid], name] = reading
            columns[oid][number] = Column(
                name=name,
                sql_type=reading.sql_type,
                kind=reading.kind,
                nullable=not is_required,
                collation="citext_nopad_ci"
                if (base, reading.kind) == ("citext", Kind.TEXT)
                else None,
            )
        keys = session.execute(_KEYS).fetchall()

    def named(oid: int, numbers: list[int]) -> tuple[str, ...]:
        """Nothing, if this user may not read one of the columns."""
        found = columns.get(oid, {})
        return tuple(found[n].name for n in numbers) if set(numbers) <= set(found) else ()

    primary = {oid: named(oid, own) for oid, own, parent, _ in keys if not parent}
    foreign: dict[int, set[ForeignKey]] = defaultdict(set)
    for oid, own, parent, theirs in keys:
        if parent and (ours := named(oid, own)) and (referred := named(parent, theirs)):
            foreign[oid].add(
                ForeignKey(columns=ours, parent=names[parent], parent_columns=referred)
            )
    tables = (
        Table(
            name=names[oid],
            columns=tuple(columns[oid].values()),
            primary_key=primary.get(oid, ()),
            foreign_keys=tuple(sorted(foreign[oid], key=repr)),
        )
        for oid in sorted(names, key=names.__getitem__)
    )
    return Schema(tables=tuple(tables)), _Reader(url, places, readings)


def _all_whole(table: Identifier, column: str) -> Composed:
    """Keys are often declared as a bare `numeric`, and a double would merge the long ones."""
    test = "SELECT bool_and({0} = trunc({0}) AND abs({0}) < 9e18) FROM {1}"
    return SQL(test).format(Identifier(column), table)


@contextmanager
def _session(url: URL) -> Iterator[_Session]:
    given = url.translate_connect_args(username="user", database="dbname")
    options: dict[str, Any] = {"connect_timeout": 10, **given, **url.query}
    options["client_encoding"] = "utf8"
    try:
        with psycopg.connect(**options) as session:
            session.read_only = True
            session.execute("SET TIME ZONE 'UTC'; SET extra_float_digits = 3")
            yield session
    except psycopg.Error as error:
        cause = str(error).strip().partition("\n")[0]
        raise DatabaseError(
            f"Cannot read {url.database} from PostgreSQL: {cause}. "
            "Check the address, and that the server runs."
        ) from None
