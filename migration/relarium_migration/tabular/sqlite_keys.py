"""Reads the keys of a SQLite file, which checks none of their names when they are declared."""

import sqlite3
from collections.abc import Iterable, Mapping
from itertools import groupby

from relarium.sql.connect import quote
from relarium_migration.notes import Notes
from relarium_migration.schema_file import KeyEntry, SchemaFile, TableEntry
from relarium_migration.tabular.links import KEYS_LEFT_OUT, Link

APPLICATION_ID = int.from_bytes(b"Rlrm")
"""In a file's header, it says that the file's keys are complete, even if there are none."""

Columns = Mapping[str, Mapping[str, str]]
"""By table, the declared type of each column."""


def read_keys(database: sqlite3.Connection, tables: Columns, notes: Notes) -> SchemaFile:
    """A file that declares no foreign key at all leaves what it does not declare to inference."""
    primary = {table: _primary_key(database, table) for table in tables}
    links = {table: _links(database, table) for table in tables}
    is_download = database.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    is_complete = is_download or any(links.values())
    entries = {}
    for table, key in primary.items():
        resolved = (_resolved(link, tables, primary, notes) for link in links[table])
        entries[table] = TableEntry(
            primary_key=_storable(database, table, key, notes) if key or is_complete else None,
            foreign_keys=tuple(filter(None, resolved)) if is_complete else None,
        )
    return SchemaFile(tables=entries)


def _primary_key(database: sqlite3.Connection, table: str) -> tuple[str, ...]:
    listed = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    return tuple(name for (name,) in listed)


def _storable(
    database: sqlite3.Connection, table: str, key: tuple[str, ...], notes: Notes
) -> tuple[str, ...]:
    if key and _collides(database, table, key):
        notes.add(KEYS_LEFT_OUT, f"the primary key of {table} (values differ only in type)")
        return ()
    return key


def _collides(database: sqlite3.Connection, table: str, key: tuple[str, ...]) -> bool:
    """Whether the key holds both 1 and '1', say, which a column of one type cannot tell apart."""
    kinds = (f"COUNT(DISTINCT typeof({quote(name)})) > 1" for name in key)
    if not database.execute(f"SELECT {' OR '.join(kinds)} FROM {quote(table)}").fetchone()[0]:
        return False
    complete = " AND ".join(f"{quote(name)} IS NOT NULL" for name in key)
    spelled = ", ".join(f"CAST({quote(name)} AS BLOB)" for name in key)
    repeats = (
        f"SELECT 1 FROM {quote(table)} WHERE {complete} GROUP BY {spelled} HAVING COUNT(*) > 1"
    )
    return database.execute(repeats).fetchone() is not None


def _links(database: sqlite3.Connection, table: str) -> list[Link]:
    listed = database.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
        [table],
    )
    links = []
    for _, parts in groupby(listed, key=lambda part: part[0]):
        _, parents, own, theirs = zip(*parts, strict=True)
        links.append(Link(table, own, parents[0], () if None in theirs else theirs))
    return links


def _resolved(
    link: Link, tables: Columns, primary: Mapping[str, tuple[str, ...]], notes: Notes
) -> KeyEntry | None:
    parent = _spelled(link.parent, tables)
    theirs = link.parent_columns or primary.get(parent, ())
    if parent in tables:
        theirs = tuple(_spelled(name, tables[parent]) for name in theirs)
    if parent in tables and not set(theirs) <= set(tables[parent]):
        cause = "its parent has no such column"
    elif len(theirs) != len(link.columns):
        cause = "its parent has no such primary key" if parent in tables else "its parent is absent"
    else:
        return KeyEntry(columns=link.columns, parent=parent, parent_columns=theirs)
    notes.add(KEYS_LEFT_OUT, f"{link} ({cause})")
    return None


def _spelled(name: str, known: Iterable[str]) -> str:
    """SQLite ignores the case of ASCII letters, and of those alone."""
    return next((k for k in known if k.encode().lower() == name.encode().lower()), name)
