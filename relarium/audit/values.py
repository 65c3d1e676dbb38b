"""Columns of any type as arrays that can be counted and compared."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def codes(values: pl.Series) -> Integers:
    """0 for NULL, and from 1 up in the order of the values."""
    return values.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()


def text(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Binary:
        return pl.Series(
            [None if raw is None else raw.decode(errors="replace") for raw in values],
            dtype=pl.String,
        )
    return values.cast(pl.String)


def numbers(values: pl.Series) -> Floats:
    """NaN wherever a value is not a number whose square can be summed."""
    if not values.dtype.is_numeric():
        values = text(values).str.strip_chars()
    found = values.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(found) < 1e100, found, np.nan)


def firsts(groups: Integers) -> Integers:
    """Where each group first occurs."""
    return np.unique(groups, return_index=True)[1]


def pairs(left: Integers, right: Integers) -> Integers:
    """One code for each combination of two codes."""
    return left * (int(right.max(initial=0)) + 1) + right
