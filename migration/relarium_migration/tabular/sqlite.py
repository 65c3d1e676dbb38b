"""A SQLite file."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.errors import RelariumError
from relarium.sql.connect import quote
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop, file_sha256
from relarium_migration.tabular.intake import take_in
from relarium_migration.tabular.links import links_of, tied_columns
from relarium_migration.tabular.sqlite_keys import Columns, read_keys
from relarium_migration.tabular.sqlite_values import base_type, conforming, read_rows

_MAGIC = b"SQLite format 3\0"
_WAL_MARK = b"\2\2"


def is_sqlite_file(path: Path) -> bool:
    return path.is_file() and _header(path).startswith(_MAGIC)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


@dataclass(frozen=True)
class Sqlite:
    path: Path

    def digest(self) -> str:
        return "".join(map(file_sha256, self._files()))

    def load(self, workshop: Workshop) -> SchemaFile:
        frames, place = {}, self.path.name
        try:
            with closing(self._open(workshop.folder)) as database:
                tables = _tables(database, workshop.notes)
                keys = read_keys(database, tables, workshop.notes)
                for table, declared in tables.items():
                    place = f"{self.path.name}, table {table}"
                    frames[table] = read_rows(database, table, declared, workshop)
        except sqlite3.Error as error:
            raise RelariumError(
                f"{place}: {error}. Check the file with SQLite's PRAGMA integrity_check."
            ) from None
        return take_in(workshop, *_as_declared(frames, tables, keys, workshop))

    def _files(self) -> list[Path]:
        """The file, and the log beside it that holds its latest changes."""
        path = self.path.resolve()
        logs = (path.with_name(path.name + ending) for ending in ("-wal", "-journal"))
        return [path, *(log for log in logs if log.exists() and log.stat().st_size)]

    def _open(self, scratch: Path) -> sqlite3.Connection:
        path, *logs = self._files()
        # Even a reader of a WAL database would leave files beside it.
        is_at_rest = not logs and _header(path).endswith(_WAL_MARK)
        try:
            return _snapshot(path, "immutable=1" if is_at_rest else "mode=ro")
        except sqlite3.OperationalError:
            if not logs:
                raise
        # Replaying a log takes writing, which is done to a copy.
        for file in (path, *logs):
            shutil.copyfile(file, scratch / file.name)
        return _snapshot(scratch / path.name, "mode=rw")


def _snapshot(path: Path, mode: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    try:
        database.execute("BEGIN")
        database.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()
    except sqlite3.Error:
        database.close()
        raise
    return database


def _tables(database: sqlite3.Connection, notes: Notes) -> Columns:
    listed = database.execute(
        "SELECT name, type FROM pragma_table_list WHERE name NOT LIKE 'sqlite!_%' ESCAPE '!'"
        " UNION ALL SELECT name, type FROM sqlite_master WHERE type = 'trigger' ORDER BY name"
    ).fetchall()
    tables = {}
    for name, kind in listed:
        if kind in ("view", "trigger"):
            notes.add(f"{kind.title()}s left out, since they are in SQLite's dialect", name)
        elif kind == "shadow":
            notes.add("Inner tables of virtual tables left out", name)
        elif kind == "table" or _is_readable(database, name, notes):
            columns = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden != 1"
            tables[name] = dict(database.execute(columns, [name]))
    return tables


def _is_readable(database: sqlite3.Connection, virtual: str, notes: Notes) -> bool:
    try:
        database.execute(f"SELECT * FROM {quote(virtual)} LIMIT 1").fetchall()
    except sqlite3.OperationalError as error:
        notes.add("Virtual tables left out", f"{virtual} ({error})")
        return False
    notes.add("Virtual tables stored as plain ones", virtual)
    return True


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
