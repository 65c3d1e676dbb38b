"""A database's tables, each read at most once, and only when it is first needed."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl
from pyarrow.parquet import ParquetWriter
from sqlalchemy import URL

from relarium.local.frames import pick
from relarium.schema import Schema, Table
from relarium.sql.read import frame_type, read_chunks
from relarium_learner.problem import Reader


class Tables(Mapping[str, pl.LazyFrame]):
    """So the audit, the folds and the model see the same rows, even of a table that changes."""

    def __init__(self, schema: Schema, read: Reader, streamed: URL | None = None) -> None:
        """From a `streamed` MariaDB or MySQL, rows go to private scratch files instead."""
        self._schema, self._read, self._streamed = schema, read, streamed
        self._kept: dict[str, pl.DataFrame | Path] = {}

    def __getitem__(self, name: str) -> pl.LazyFrame:
        kept = self._keep(name)
        return pl.scan_parquet(kept, glob=False) if isinstance(kept, Path) else kept.lazy()

    def __contains__(self, name: object) -> bool:
        return name in self._schema.table_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._schema.table_names)

    def __len__(self) -> int:
        return len(self._schema.tables)

    def read(self, table: Table, names: Sequence[str]) -> pl.DataFrame:
        if isinstance(kept := self._keep(table.name), pl.DataFrame):
            return pick(kept, names)
        places = [self._schema.table(table.name).column_names.index(name) for name in names]
        return self[table.name].select(pl.nth(places)).collect()

    def digest(self, names: Iterable[str]) -> str:
        """Of those tables' rows, in whatever order."""
        digest = hashlib.sha256()
        for name in names:
            count = len(self._schema.table(name).columns)
            rows = pl.struct(pl.nth(place).alias(str(place)) for place in range(count)).hash()
            total = self[name].select(rows.sum()).collect(engine="streaming").item()
            digest.update(repr((name, total)).encode())
        return digest.hexdigest()

    def _keep(self, name: str) -> pl.DataFrame | Path:
        if name not in self._kept:
            table = self._schema.table(name)
            self._kept[name] = (
                self._read(table, table.column_names)
                if self._streamed is None
                else self._spool(self._streamed, table)
            )
        return self._kept[name]

    def _spool(self, url: URL, table: Table) -> Path:
        path = Path(self._scratch.name, f"{len(self._kept)}.parquet")
        empty = pl.DataFrame(schema={column.name: frame_type(column) for column in table.columns})
        with ParquetWriter(path, empty.to_arrow().schema) as writer:
            for chunk in read_chunks(url, table):
                writer.write_table(chunk.to_arrow())
        return path

    @cached_property
    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="relarium-")
