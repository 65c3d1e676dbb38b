"""A SQLite file."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.sql.connect import quote
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop, file_sha256
from relarium_migration.tabular.load import load_tables


def is_sqlite_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@dataclass(frozen=True)
class Sqlite:
    path: Path

    def digest(self) -> str:
        return file_sha256(self.path)

    def load(self, workshop: Workshop) -> SchemaFile:
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            names = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
            frames = {n: pl.read_database(f"SELECT * FROM {quote(n)}", db).lazy() for (n,) in names}
        load_tables(workshop, frames, workshop.extras)
        return SchemaFile()
