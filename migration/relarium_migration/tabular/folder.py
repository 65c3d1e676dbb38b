"""A folder of CSV or Parquet files, or one such file."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.errors import RelariumError
from relarium_migration.dump.compression import plain_name
from relarium_migration.schema_file import SCHEMA_FILE, SchemaFile
from relarium_migration.source import Workshop, file_sha256
from relarium_migration.tabular.csv_table import read_csv
from relarium_migration.tabular.intake import take_in
from relarium_migration.tabular.spool import scan, settle

SUFFIXES = (".csv", ".tsv", ".parquet")


def is_table_file(path: Path) -> bool:
    return plain_name(path).suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class Folder:
    path: Path

    def digest(self) -> str:
        digest = hashlib.sha256()
        for file in self._files():
            # A schema file may name any other file, but few are named and some are large.
            status = file.stat()
            is_table = is_table_file(file) and file.parent == self._root
            state = file_sha256(file) if is_table else (status.st_size, status.st_mtime_ns)
            digest.update(ascii((str(file.relative_to(self._root)), state)).encode())
        return digest.hexdigest()

    def load(self, workshop: Workshop) -> SchemaFile:
        files = self._tables(workshop)
        if not files:
            raise RelariumError(f"{self.path} holds no file that ends in {', '.join(SUFFIXES)}.")
        frames = {table: _read(file, table, workshop) for table, file in files.items()}
        return take_in(workshop, frames, SchemaFile())

    @property
    def _root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def _files(self) -> list[Path]:
        """All that are the user's own, at any depth."""
        if not self.path.is_dir():
            return [self.path]
        found = []
        for folder, folders, names in os.walk(self.path):
            folders[:] = filter(is_users, folders)
            found += [Path(folder, name) for name in names if is_users(name)]
        return sorted(file for file in found if file.is_file())

    def _tables(self, workshop: Workshop) -> dict[str, Path]:
        entries = workshop.extras.tables.items()
        given = {table: self._named(table, entry.file) for table, entry in entries if entry.file}
        tables, taken = dict(given), {file.resolve() for file in given.values()}
        for file in self._files():
            table = plain_name(file).stem
            if file.resolve() in taken or file == self._root / SCHEMA_FILE:
                continue
            if not is_table_file(file) or file.parent != self._root or table in given:
                workshop.notes.add("Files left out", str(file.relative_to(self._root)))
            elif tables.setdefault(table, file) != file:
                raise RelariumError(
                    f"{tables[table].name} and {file.name} would both be the table {table}. "
                    "Remove or rename one."
                )
        return tables

    def _named(self, table: str, name: str) -> Path:
        file = self._root / name
        wrong = f"the schema file gives table {table} the file {name!r}, which"
        if "\0" in name or not file.resolve().is_relative_to(self._root.resolve()):
            raise RelariumError(f"{wrong} is outside the folder. Move it in.")
        if not file.is_file() or not (self.path.is_dir() or file.samefile(self.path)):
            raise RelariumError(f"{wrong} is not in {self.path}.")
        return file


def is_users(name: str) -> bool:
    """Not hidden, nor left by macOS's archiver, nor Excel's lock on an open file."""
    return not name.startswith((".", "~$")) and name != "__MACOSX"


def _read(file: Path, table: str, workshop: Workshop) -> pl.LazyFrame:
    if plain_name(file).suffix.lower() != ".parquet":
        return read_csv(file, table, workshop)
    try:
        # Read through once, so that damage anywhere in it is told with the file's name.
        rows = settle(workshop.folder, scan(file))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise RelariumError(f"{file.name} cannot be read as Parquet: {cause}.") from None
    if not rows.collect_schema():
        raise RelariumError(f"{file.name} has no columns. Remove it.")
    return rows
