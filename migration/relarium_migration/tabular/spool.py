"""Keeps a source's rows in scratch Parquet files, so that no table has to fit in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

import polars as pl
import pyarrow.parquet as pq

Row = TypeVar("Row", list[Any], tuple[Any, ...])

_BATCH_CELLS = 250_000
_BATCH_BYTES = 16_000_000
_SAMPLED = 16  # Weighing every row would take as long as reading it.


def batched(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        if len(batch) % _SAMPLED == 0:
            size += _SAMPLED * sum(len(cell) for cell in row if isinstance(cell, str | bytes))
        batch.append(row)
        if len(batch) * len(row) >= _BATCH_CELLS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def spool(folder: Path, schema: pl.Schema, batches: Iterable[pl.DataFrame]) -> pl.LazyFrame:
    path = folder / f"{uuid4().hex}.parquet"
    with pq.ParquetWriter(path, pl.DataFrame(schema=schema).to_arrow().schema) as writer:
        for batch in batches:
            writer.write_table(batch.to_arrow())
    return scan(path)


def settle(folder: Path, rows: pl.LazyFrame) -> pl.LazyFrame:
    """The same rows, computed once."""
    path = folder / f"{uuid4().hex}.parquet"
    rows.sink_parquet(path, compression="lz4")
    return scan(path)


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
