"""The tables and keys of a SQLite file, which checks no name of a key when it is declared."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby

from relarium.declaring import KEYS_LEFT_OUT
from relarium.schema import ForeignKey
from relarium.sql.connect import quote

Note = Callable[[str, str], None]
"""Is told what happened, and to what."""

Columns = Mapping[str, Mapping[str, str]]
"""By table, the declared type of each column."""


def list_tables(database: sqlite3.Connection, note: Note) -> Columns:
    listed = database.execute(
        "SELECT name, type FROM pragma_table_list WHERE name NOT LIKE 'sqlite!_%' ESCAPE '!'"
        " UNION ALL SELECT name, type FROM sqlite_master WHERE type = 'trigger' ORDER BY name"
    ).fetchall()
    tables = {}
    for name, kind in listed:
        if kind in ("view", "trigger"):
            note(f"{kind.title()}s left out, since they are in SQLite's dialect", name)
        elif kind == "shadow":
            note("Inner tables of virtual tables left out", name)
        elif kind == "table" or _is_readable(database, name, note):
            columns = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"
            tables[name] = dict(database.execute(columns, [name]))
    return tables


def _is_readable(database: sqlite3.Connection, virtual: str, note: Note) -> bool:
    try:
        database.execute(f"SELECT * FROM {quote(virtual)} LIMIT 1").fetchall()
    except sqlite3.OperationalError as error:
        note("Virtual tables left out", f"{virtual} ({error})")
        return False
    note("Virtual tables stored as plain ones", virtual)
    return True


def primary_key(database: sqlite3.Connection, table: str, note: Note) -> tuple[str, ...]:
    key = declared_primary_key(database, table)
    if key and _collides(database, table, key):
        note(KEYS_LEFT_OUT, f"the primary key of {table} (values differ only in type)")
        return ()
    return key


def declared_primary_key(database: sqlite3.Connection, table: str) -> tuple[str, ...]:
    listed = database.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", [table])
    return tuple(name for (name,) in listed)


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


def foreign_keys(
    database: sqlite3.Connection, table: str, tables: Columns, note: Note
) -> Iterator[ForeignKey]:
    for key in declared_foreign_keys(database, table):
        parent = _spelled(key.parent, tables)
        theirs = key.parent_columns
        if parent in tables:
            theirs = theirs or declared_primary_key(database, parent)
            theirs = tuple(_spelled(name, tables[parent]) for name in theirs)
        if parent in tables and not set(theirs) <= set(tables[parent]):
            cause = "has no such column"
        elif len(theirs) != len(key.columns):
            cause = "has no such primary key" if parent in tables else "is absent"
        else:
            yield ForeignKey(columns=key.columns, parent=parent, parent_columns=theirs)
            continue
        ends = f"{table}({', '.join(key.columns)}) → {key.parent}({', '.join(key.parent_columns)})"
        note(KEYS_LEFT_OUT, f"{ends} (its parent {cause})")


def declared_foreign_keys(database: sqlite3.Connection, table: str) -> list[ForeignKey]:
    listed = database.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq',
        [table],
    )
    keys = []
    for _, parts in groupby(listed, key=lambda part: part[0]):
        _, parents, own, theirs = zip(*parts, strict=True)
        named = () if None in theirs else theirs
        keys.append(ForeignKey(columns=own, parent=parents[0], parent_columns=named))
    return keys


def _spelled(name: str, known: Iterable[str]) -> str:
    """SQLite ignores the case of ASCII letters, and of those alone."""
    return next((k for k in known if k.encode().lower() == name.encode().lower()), name)
