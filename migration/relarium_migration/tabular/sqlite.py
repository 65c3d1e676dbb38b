"""A SQLite file."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.errors import RelariumError
from relarium.sql.sqlite.declared import Columns, list_tables
from relarium.sql.sqlite.files import open_snapshot, sqlite_files
from relarium.sql.sqlite.storage import base_type
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop, file_sha256
from relarium_migration.tabular.intake import take_in
from relarium_migration.tabular.links import links_of, tied_columns
from relarium_migration.tabular.sqlite_keys import read_keys
from relarium_migration.tabular.sqlite_values import conforming, read_rows


@dataclass(frozen=True)
class Sqlite:
    path: Path

    def digest(self) -> str:
        return "".join(map(file_sha256, sqlite_files(self.path)))

    def load(self, workshop: Workshop) -> SchemaFile:
        frames, place = {}, self.path.name
        try:
            with closing(open_snapshot(self.path, workshop.folder)) as database:
                tables = list_tables(database, workshop.notes.add)
                keys = read_keys(database, tables, workshop.notes)
                for table, declared in tables.items():
                    place = f"{self.path.name}, table {table}"
                    frames[table] = read_rows(database, table, declared, workshop)
        except sqlite3.Error as error:
            raise RelariumError(
                f"{place}: {error}. Check the file with SQLite's PRAGMA integrity_check."
            ) from None
        return take_in(workshop, *_as_declared(frames, tables, keys, workshop))


def _as_declared(
    frames: dict[str, pl.LazyFrame], tables: Columns, keys: SchemaFile, workshop: Workshop
) -> tuple[dict[str, pl.LazyFrame], SchemaFile]:
    """Gives columns their declared type, where their values and their keys allow it."""
    found = {
        (table, name): typed
        for table, declared in tables.items()
        for name, kind in declared.items()
        if name not in workshop.extras.table(table).types
        if (typed := conforming(frames[table], name, kind)) is not None
    }
    for group in tied_columns(links_of(keys), tables):
        kinds = {base_type(tables[t][name]) if (t, name) in found else None for t, name in group}
        if len(kinds) > 1:
            found = {place: typed for place, typed in found.items() if place not in group}
    typed_frames, entries = {}, {}
    for table, rows in frames.items():
        own = {name: found[table, name] for name in tables[table] if (table, name) in found}
        typed_frames[table] = rows.with_columns(e for e in own.values() if isinstance(e, pl.Expr))
        types = {name: kind for name, kind in own.items() if isinstance(kind, str)}
        entries[table] = keys.table(table).model_copy(update={"types": types})
    return typed_frames, SchemaFile(tables=entries)
