"""When each row of a temporal task came to be, and the database as it stood at a moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.errors import RelariumError
from relarium.keys import parse_values
from relarium.local.frames import take
from relarium.local.links import link
from relarium.schema import Schema
from relarium.task import Task

Moments = NDArray[np.float64]
"""The target's own numbers or, if it is dated, microseconds since 1970."""

ALWAYS = -np.inf


@dataclass(frozen=True)
class Timeline:
    is_dated: bool
    rows: Mapping[str, Moments]

    @classmethod
    def of(cls, task: Task, visible: Schema, frames: Mapping[str, pl.DataFrame]) -> Self:
        """`frames` are whole, since the column that dates a table may be hidden."""
        is_dated = frames[task.target.table][task.times[task.target.table]].dtype.is_temporal()
        rows = {
            table: _moments(frames[table][task.times[table]], is_dated)
            if table in task.times
            else np.full(len(frames[table]), ALWAYS)
            for table in visible.table_names
        }
        undated = {table: moments == ALWAYS for table, moments in rows.items()}
        links = [
            (table.name, key.parent, link(visible, frames, table.name, key))
            for table in visible.tables
            if undated[table.name].any()
            for key in table.foreign_keys
        ]
        has_moved = True
        while has_moved:
            has_moved = False
            for child, parent, joined in links:
                latest = np.full(joined.size, ALWAYS)
                np.maximum.at(latest, joined.parents, rows[parent])
                latest[0] = ALWAYS
                inherited = latest[joined.children]
                later = undated[child] & (inherited > rows[child])
                rows[child] = np.where(later, inherited, rows[child])
                has_moved |= bool(later.any())
        return cls(is_dated, rows)

    @property
    def day(self) -> float:
        """In moments. Where rows go by a number, one step of it."""
        return 86_400e6 if self.is_dated else 1.0

    def moment(self, time: date | float | str) -> float:
        given = pl.Series([time])
        if isinstance(time, str):
            given = parse_values(given, pl.Datetime("us"))
        if given.has_nulls() or not (given.dtype.is_temporal() or given.dtype.is_numeric()):
            raise RelariumError(f"{time!r} is no time. Give a date or a number, as the rows do.")
        return float(self.moments(given)[0])

    def moments(self, values: pl.Series) -> Moments:
        return _moments(values, self.is_dated)

    def as_of(self, table: str, rows: pl.DataFrame, moment: float) -> pl.DataFrame:
        return self.without_later_dates(
            take(rows, np.flatnonzero(self.rows[table] <= moment)), moment
        )

    def without_later_dates(self, rows: pl.DataFrame, moments: float | Moments) -> pl.DataFrame:
        columns = [
            _without(column, self.moments(column) > moments)
            if column.dtype.is_temporal()
            else column
            for column in rows.get_columns()
        ]
        return pl.DataFrame(columns) if columns else rows


def _without(values: pl.Series, gone: NDArray[np.bool_]) -> pl.Series:
    return values.alias("values").scatter(np.flatnonzero(gone), None).alias(values.name)


def _moments(values: pl.Series, is_dated: bool) -> Moments:
    values = values.alias("time")
    if values.dtype.is_temporal():
        values = values.cast(pl.Datetime("us")).dt.epoch("us") if is_dated else values.dt.year()
    elif is_dated:
        # Beside dates, a number is a year, and its rows are certain only once it is over.
        year = pl.col("time").cast(pl.Float64, strict=False).clip(1, 9998).cast(pl.Int32)
        values = values.to_frame().select(pl.datetime(year, 12, 31).dt.epoch("us")).to_series()
    return values.cast(pl.Float64, strict=False).fill_null(ALWAYS).to_numpy()
