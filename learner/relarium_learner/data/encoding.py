"""Turns a table's values into a `TensorFrame`. No statistic here involves a label."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch_frame import TensorFrame, stype

from relarium.collation import collated, value_ranks
from relarium.schema import Table
from relarium_learner.data.detection import Meaning

MOST_CATEGORIES = 10_000
LINEAR_RANGE = 3.0
"""Standard deviations. Beyond them a value is compressed, so that an outlier cannot dominate."""

MISSING, RARE = 0, 1
"""The codes of NULL, and of a value that has no category of its own."""


@dataclass(frozen=True)
class EncodedTable:
    frame: TensorFrame
    """Numbers are standardised, with NaN for NULL. Categories are codes from zero."""
    cardinalities: tuple[int, ...]
    """The number of codes of each categorical column."""


def encode_table(table: Table, rows: pl.DataFrame, meanings: Mapping[str, Meaning]) -> EncodedTable:
    numbers = {
        name: standardised(_as_numbers(rows[name]))
        for name, meaning in meanings.items()
        if meaning is Meaning.NUMERICAL
    }
    codes = {
        name: _codes(collated(rows[name], table.column(name)))
        for name, meaning in meanings.items()
        if meaning is Meaning.CATEGORICAL
    }
    features, names = {}, {}
    for kind, columns in ((stype.numerical, numbers), (stype.categorical, codes)):
        if columns:
            features[kind] = torch.from_numpy(
                np.column_stack([*columns.values()])
            )  # [rows, columns]
            names[kind] = list(columns)
    cardinalities = tuple(max(int(column.max()), RARE) + 1 for column in codes.values())
    return EncodedTable(TensorFrame(features, names, num_rows=len(rows)), cardinalities)


def standardised(values: NDArray[np.float64]) -> NDArray[np.float32]:
    present = values[np.isfinite(values)]
    if not len(present):
        return np.full(len(values), np.nan, np.float32)
    unit = np.abs(present).max() or 1.0  # The square of a large double would overflow.
    present = present / unit
    scores = (values / unit - present.mean()) / (present.std() or 1.0)
    inner = np.clip(scores, -LINEAR_RANGE, LINEAR_RANGE)
    compressed: NDArray[np.float64] = inner + np.arcsinh(scores - inner)
    return compressed.astype(np.float32)


def _as_numbers(values: pl.Series) -> NDArray[np.float64]:
    """A date or a moment becomes its distance from the epoch."""
    return values.cast(pl.Float64, strict=False).to_numpy()


def _codes(values: pl.Series) -> NDArray[np.int64]:
    """Frequency alone decides which values get a code: ties are all in or all out."""
    ranks = value_ranks(values)
    counts = np.bincount(ranks)[1:]
    too_few = np.sort(counts)[-MOST_CATEGORIES - 1] if len(counts) > MOST_CATEGORIES else 1
    kept = counts > too_few
    code_of_rank = np.concatenate([[MISSING], np.where(kept, RARE + kept.cumsum(), RARE)])
    codes: NDArray[np.int64] = code_of_rank[ranks]
    return codes
