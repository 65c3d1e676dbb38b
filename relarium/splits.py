"""The three ways to deal rows to folds. Each takes the rows in the order of their keys."""

import hashlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.hashing import shuffled
from relarium.task import FOLD_COUNT

Folds = NDArray[np.int8]


def random_folds(count: int, classes: pl.Series | None) -> Folds:
    """Shuffle, gather by class, and deal in turn. So even a rare class is spread over the folds."""
    if classes is None:
        order = shuffled(count)
    else:
        # Seeded by all the labels: in a known order, fold numbers would give the classes away.
        codes = classes.rank("dense").to_numpy().astype("<u2")
        order = shuffled(count, int.from_bytes(hashlib.sha256(codes.tobytes()).digest()[:8]))
        order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(count, np.int8)
    folds[order] = np.arange(count) % FOLD_COUNT
    return folds


def grouped_folds(groups: pl.Series) -> Folds:
    """Rows that share a value stay together. A row with NULL is a group of its own."""
    if groups.dtype == pl.String:  # Values that a collation may take for equal go together.
        groups = groups.str.strip_chars_end(" ").str.to_lowercase()
    ranks = groups.rank("dense").fill_null(0).cast(pl.Int64).to_numpy() - 1
    alone = ranks < 0
    ranks[alone] = ranks.max() + 1 + np.arange(alone.sum())
    return _slices(shuffled(int(ranks.max()) + 1)[ranks])


def temporal_folds(times: pl.Series) -> Folds:
    """Five slices by time, the latest last. Rows of one moment share a slice."""
    return _slices(times.rank("dense").cast(pl.Int64).to_numpy() - 1)


def _slices(places: NDArray[np.int64]) -> Folds:
    """Cut the places 0, 1, 2… into runs with as even a number of rows as their ties allow.

    With fewer places than folds, some fold stays empty.
    """
    rows_before = np.concatenate([[0], np.bincount(places).cumsum()])
    count, cuts = len(rows_before) - 1, [0]
    for left in range(FOLD_COUNT, 1, -1):
        done = rows_before[cuts[-1]]
        nearest = int(np.abs(rows_before - done - (len(places) - done) / left).argmin())
        cuts.append(min(max(min(nearest, count - left + 1), cuts[-1] + 1), count))
    return np.searchsorted(cuts[1:], places, side="right").astype(np.int8)
