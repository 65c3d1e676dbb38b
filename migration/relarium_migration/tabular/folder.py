"""A folder of CSV or Parquet files, or one such file."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium_migration.dump.compression import plain_name
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop, file_sha256
from relarium_migration.tabular.load import load_tables

SUFFIXES = (".csv", ".tsv", ".parquet")


def is_table_file(path: Path) -> bool:
    return plain_name(path).suffix.lower() in SUFFIXES


@dataclass(frozen=True)
class Folder:
    path: Path

    def digest(self) -> str:
        return "".join(file.name + file_sha256(file) for file in self._files())

    def load(self, workshop: Workshop) -> SchemaFile:
        frames = {
            plain_name(f).stem: pl.scan_parquet(f) if f.suffix == ".parquet" else pl.scan_csv(f)
            for f in self._files()
        }
        load_tables(workshop, frames, workshop.extras)
        return SchemaFile()

    def _files(self) -> list[Path]:
        found = sorted(self.path.iterdir()) if self.path.is_dir() else [self.path]
        return list(filter(is_table_file, found))
