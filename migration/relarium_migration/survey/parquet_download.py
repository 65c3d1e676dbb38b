"""A Parquet file for each table, and the schema file with which they can be added again."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq
import tomli_w

from relarium.declaring import KeyEntry
from relarium.file_names import file_names
from relarium.schema import Column, Kind, Schema, Table
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile, TableEntry


def table_frames(schema: Schema, locate: Callable[[str], Path]) -> dict[str, pl.LazyFrame]:
    """`locate` gives the path of a download, by its name."""
    names = file_names(schema.table_names)
    return {table: pl.scan_parquet(locate(file), glob=False) for table, file in names.items()}


class ParquetWriter:
    def __init__(self, path: Path, table: Table, notes: Notes) -> None:
        self._path, self._table, self._notes = path, table, notes
        self._writer: pq.ParquetWriter | None = None

    def write(self, page: pl.DataFrame) -> None:
        typed = pl.DataFrame([self._typed(page[c.name], c) for c in self._table.columns]).to_arrow()
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._path, typed.schema, compression="zstd")
        self._writer.write_table(typed)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _typed(self, values: pl.Series, column: Column) -> pl.Series:
        if column.kind not in (Kind.DATE, Kind.DATETIME):
            return values
        text = values.alias("text")
        if column.kind is Kind.DATE:
            typed = text.str.to_date("%Y-%m-%d", strict=False)
        else:
            typed = text.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
        if typed.null_count() > text.null_count():
            place = f"{self._table.name}.{column.name}"
            self._notes.add("Zero or impossible dates, which are NULL in Parquet", place)
        return typed.alias(column.name)


def schema_toml(schema: Schema) -> str:
    files = file_names(schema.table_names)
    tables = {
        table.name: TableEntry(
            file=files[table.name],
            primary_key=table.primary_key,
            foreign_keys=tuple(
                KeyEntry(columns=key.columns, parent=key.parent, parent_columns=key.parent_columns)
                for key in table.foreign_keys
            ),
            types={
                column.name: " collate ".join(filter(None, [column.sql_type, column.collation]))
                for column in table.columns
            },
        )
        for table in schema.tables
    }
    return tomli_w.dumps(SchemaFile(tables=tables).model_dump(exclude_defaults=True))
