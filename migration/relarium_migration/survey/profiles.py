"""Profiles the columns of a table's Parquet file, one at a time, in bounded memory."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from numpy.typing import NDArray

from relarium.profile import ColumnProfile, Histogram
from relarium.schema import Column, Kind, Table

MOST_EXACT = 100_000
_TOP = 10
_BINS = 24
_LONGEST_VALUE = 80
_MOST_GROUPS = 8
_SKETCH = 16_384


def profile_table(path: Path, table: Table) -> dict[str, ColumnProfile]:
    with pq.ParquetFile(path) as file:
        return {c.name: _profile(_Batches(file, at), c) for at, c in enumerate(table.columns)}


class _Batches:
    """The values of one column, less its NULLs. It can be gone through more than once."""

    def __init__(self, file: pq.ParquetFile, column: int) -> None:
        self._file, self._column = file, column
        self.rows: int = file.metadata.num_rows
        self._step = min(file.metadata.num_columns, _MOST_GROUPS)  # About as many bytes as a page.

    def __iter__(self) -> Iterator[pl.Series]:
        groups = self._file.num_row_groups
        for first in range(0, groups, self._step):
            chosen = range(first, min(first + self._step, groups))
            read = self._file.reader.read_row_groups(chosen, [self._column], use_threads=False)
            if len(values := pl.Series(read.column(0)).alias("value").drop_nulls()):
                yield values


def _profile(batches: _Batches, column: Column) -> ColumnProfile:
    is_shown = column.kind not in (Kind.BINARY, Kind.GEOMETRY)
    filled, ends, sketch = 0, [], np.empty(0, np.uint64)
    counts: pl.DataFrame | None = pl.DataFrame()
    for values in batches:
        filled += len(values)
        if counts is None:
            sketch = _smallest(sketch, values.hash().to_numpy())
        else:
            fresh = values.value_counts()
            values, counts = fresh["value"], _merged(counts, fresh, is_shown)
            if len(counts) > MOST_EXACT:
                sketch, counts = _smallest(sketch, counts["hash"].to_numpy()), None
        if is_shown:
            ends.append(pl.Series("value", [values.min(), values.max()], values.dtype))
    nulls = batches.rows - filled
    if not filled:
        return ColumnProfile(nulls=nulls, distinct=0)
    distinct = len(counts) if counts is not None else _estimate(sketch, filled)
    profile = ColumnProfile(nulls=nulls, distinct=distinct, is_exact=counts is not None)
    if not is_shown:
        return profile

    extremes = pl.concat(ends).sort().gather([0, -1])
    low, high = _shown(extremes)
    histogram = None
    top: tuple[tuple[str, int], ...] = ()
    if extremes.dtype != pl.String and distinct > _TOP:
        weighted = [(counts["value"], counts["count"].to_numpy())] if counts is not None else None
        histogram = _histogram(extremes, weighted or ((values, None) for values in batches))
    elif counts is not None:
        best = counts.top_k(_TOP, by=["count", "value"], reverse=[False, True])
        best = best.sort("count", "value", descending=[True, False])
        top = tuple(zip(_shown(best["value"]), best["count"], strict=True))
    return profile.model_copy(update={"low": low, "high": high, "histogram": histogram, "top": top})


def _merged(counts: pl.DataFrame, fresh: pl.DataFrame, is_shown: bool) -> pl.DataFrame:
    """How often each value has occurred. Of a long one, only its hash and its start are kept."""
    value = pl.col("value")
    kept = value.str.head(_LONGEST_VALUE + 1) if fresh["value"].dtype == pl.String else value
    fresh = fresh.select(
        hash=value.hash(),
        value=kept if is_shown else value.hash(),
        count=pl.col("count").cast(pl.Int64),
    )
    if not len(counts):
        return fresh
    return pl.concat([counts, fresh]).group_by("hash").agg(pl.first("value"), pl.sum("count"))


def _smallest(sketch: NDArray[np.uint64], hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The smallest distinct hashes. The more distinct values there are, the smaller these get."""
    if len(sketch) == _SKETCH:
        hashes = hashes[hashes < sketch[-1]]
    return pl.Series(np.concatenate([sketch, hashes])).unique().sort().head(_SKETCH).to_numpy()


def _estimate(sketch: NDArray[np.uint64], filled: int) -> int:
    return min(filled, round((len(sketch) - 1) * 2**64 / int(sketch[-1])))


def _shown(values: pl.Series) -> list[str]:
    texts = (str(value) for value in (values.cast(pl.String)))
    if values.dtype == pl.Datetime:
        texts = (text.removesuffix(".000000") for text in texts)
    return [t if len(t) <= _LONGEST_VALUE else f"{t[:_LONGEST_VALUE]}…" for t in texts]


def _numbers(values: pl.Series) -> NDArray[np.float64]:
    if values.dtype.is_temporal():
        values = values.dt.epoch("s")
    return values.cast(pl.Float64).to_numpy()


def _histogram(
    extremes: pl.Series, batches: Iterable[tuple[pl.Series, NDArray[np.int64] | None]]
) -> Histogram | None:
    """Bins are 1, 2 or 5 times a power of ten wide, so that their edges read well."""
    low, high = map(float, _numbers(extremes))
    least = (high - low) / _BINS
    if not 1e-300 < least < 1e300:
        return None
    power = 10.0 ** math.floor(math.log10(least))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
    width = max(width, 1) if extremes.dtype.is_integer() else width
    start = math.floor(low / width) * width
    bins = int((high - start) / width) + 1
    counts = np.zeros(bins)
    for values, weights in batches:
        places = ((_numbers(values) - start) / width).astype(np.int64).clip(0, bins - 1)
        counts += np.bincount(places, weights, bins)
    return Histogram(start=start, width=width, counts=tuple(map(int, counts)))
