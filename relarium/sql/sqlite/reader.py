"""A SQLite file as typed tables. The values decide each column's type."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from relarium.errors import RelariumError
from relarium.keys import parse_values
from relarium.schema import Column, Kind, Schema, Table
from relarium.sql.connect import DatabaseError, quote
from relarium.sql.read import frame_type
from relarium.sql.sqlite.declared import Columns, Note, foreign_keys, list_tables, primary_key
from relarium.sql.sqlite.files import is_sqlite_file, open_snapshot
from relarium.sql.sqlite.storage import base_type, common_type, storage_class

_BATCH_ROWS = 20_000
_DATES = {"date": Kind.DATE, "datetime": Kind.DATETIME}
_PLAIN = {
    pl.Int64: ("bigint", Kind.INTEGER),
    pl.Float64: ("double", Kind.FLOAT),
    pl.String: ("text", Kind.TEXT),
    pl.Binary: ("blob", Kind.BINARY),
}


def open_sqlite(
    path: Path,
) -> tuple[Schema, Callable[[Table, Sequence[str]], pl.DataFrame], tuple[str, ...]]:
    """The schema, a reader of its tables, and notes."""
    if not is_sqlite_file(path):
        raise RelariumError(f"{path} is no SQLite file. `relarium add` takes dumps and CSV files.")
    notes: list[str] = []

    def note(what: str, subject: str) -> None:
        notes.append(f"{what}: {subject}")

    with _opened(path) as database:
        tables = list_tables(database, lambda *_: None)  # Views are never inputs anyway.
        schema = Schema(tables=tuple(_table(database, name, tables, note) for name in tables))
    return schema, partial(_read, path), tuple(notes)


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(open_snapshot(path, Path(scratch))) as database,
        ):
            yield database
    except sqlite3.Error as error:
        raise DatabaseError(
            f"Cannot read {path}: {error}. Check it with SQLite's PRAGMA integrity_check."
        ) from None


def _table(database: sqlite3.Connection, name: str, tables: Columns, note: Note) -> Table:
    surveyed = ", ".join(f"group_concat(DISTINCT {_form(quote(c))})" for c in tables[name])
    found = database.execute(f"SELECT {surveyed} FROM {quote(name)}").fetchone()
    columns = []
    for (column, declared), text in zip(tables[name].items(), found, strict=True):
        forms = set((text or "").split(",")) - {"", "null", "blank"}
        sql_type, kind = _type(forms, declared)
        if base_type(declared) in _DATES and sql_type not in _DATES:
            note(f"Read as {kind}, since not every value is an ISO date", f"{name}.{column}")
        elif kind is Kind.TEXT and forms & {"integer", "real"}:
            note("Read as text, since it mixes numbers and text", f"{name}.{column}")
        collation = _collation(database, name, column) if kind is Kind.TEXT else None
        columns.append(Column(name=column, sql_type=sql_type, kind=kind, collation=collation))
    return Table(
        name=name,
        columns=tuple(columns),
        primary_key=primary_key(database, name, note),
        foreign_keys=tuple(sorted(set(foreign_keys(database, name, tables, note)), key=repr)),
    )


def _form(name: str) -> str:
    """A value's storage class, with text told apart further."""
    is_date = f"{name} GLOB '[0-9][0-9][0-9][0-9]-??-??*' AND julianday({name}) IS NOT NULL"
    return (
        f"CASE WHEN typeof({name}) != 'text' THEN {storage_class(f'{name} COLLATE BINARY')}"
        f" WHEN length({name}) = 0 OR {name} GLOB '0000-00-00*' THEN 'blank'"
        f" WHEN {is_date} THEN IIF(length({name}) = 10, 'date', 'datetime') ELSE 'text' END"
    )


def _type(forms: set[str], declared: str) -> tuple[str, Kind]:
    dates = forms or {base_type(declared)}
    if dates <= set(_DATES):
        return max(dates), _DATES[max(dates)]
    return _PLAIN[type(common_type(forms, declared))]


def _collation(database: sqlite3.Connection, table: str, column: str) -> str | None:
    """As `relarium.collation` spells it. No pragma tells it, but a union goes by it."""
    probe = (
        f"SELECT COUNT(*) FROM (SELECT {quote(column)} FROM {quote(table)} WHERE 0"
        " UNION SELECT 'a' UNION SELECT ?)"
    )
    try:
        for twin, name in (("A", "nocase_nopad_ci"), ("a ", "rtrim_bin")):
            if database.execute(probe, [twin]).fetchone()[0] == 1:
                return name
    except sqlite3.OperationalError:  # One that only the file's own program defines.
        pass
    return None


def _read(path: Path, table: Table, names: Sequence[str]) -> pl.DataFrame:
    columns = [table.column(name) for name in names]
    types = [pl.String() if c.kind in _DATES.values() else frame_type(c) for c in columns]
    stored = pl.Schema({str(place): dtype for place, dtype in enumerate(types)})
    batches = [pl.DataFrame(schema=stored)]
    with _opened(path) as database:
        # SQLite does not check that its text is UTF-8.
        database.text_factory = partial(str, encoding="utf-8", errors="backslashreplace")
        selected = ", ".join(map(_selected, columns))
        cursor = database.execute(f"SELECT {selected} FROM {quote(table.name)}")
        while rows := cursor.fetchmany(_BATCH_ROWS):
            batches.append(pl.DataFrame(rows, schema=stored, orient="row"))
    return pl.DataFrame(list(map(_typed, pl.concat(batches, rechunk=True).get_columns(), columns)))


def _selected(column: Column) -> str:
    name = quote(column.name)
    match column.kind:
        case Kind.DATE | Kind.DATETIME:
            # SQLite brings an offset to UTC, but keeps only milliseconds.
            is_precise = f"{name} GLOB '*:??:??.*' AND {name} NOT GLOB '*:*[+-]*'"
            return f"IIF({is_precise}, {name}, strftime('%Y-%m-%d %H:%M:%f', {name}))"
        case Kind.TEXT:
            return f"CAST({name} AS TEXT)"
        case Kind.BINARY:
            return f"CAST({name} AS BLOB)"
        case _:
            number = f"CAST({name} AS {'INTEGER' if column.kind is Kind.INTEGER else 'REAL'})"
            return f"IIF(typeof({name}) = 'text' OR abs({name} + 0.0) = 9e999, NULL, {number})"


def _typed(values: pl.Series, column: Column) -> pl.Series:
    if column.kind in _DATES.values():
        values = parse_values(values, frame_type(column))
    return values.alias(column.name)
