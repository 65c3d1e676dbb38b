"""Matches the rows that a foreign key joins, as the server would."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.collation import collated, stacked, value_ranks
from relarium.schema import ForeignKey, Schema


@dataclass(frozen=True)
class Link:
    """A number for each row of either side: equal where the keys are, and 0 if a part is NULL."""

    children: NDArray[np.int64]
    parents: NDArray[np.int64]

    @cached_property
    def size(self) -> int:
        return int(max(self.children.max(initial=0), self.parents.max(initial=0))) + 1


def link(schema: Schema, frames: Mapping[str, pl.DataFrame], child: str, key: ForeignKey) -> Link:
    children, parents, parent = frames[child], frames[key.parent], schema.table(key.parent)
    pairs = [
        (children[own].alias("key"), parents[theirs].alias("key"), parent.column(theirs))
        for own, theirs in zip(key.columns, key.parent_columns, strict=True)
    ]
    is_text = any(own.dtype == theirs.dtype == pl.String for own, theirs, _ in pairs)
    if (
        is_text
        and set(key.parent_columns) == set(parent.primary_key)
        and not parent.primary_key_inferred
    ):
        # Collating is slow. It changes nothing if each child spells its one parent exactly.
        exact = _link([stacked(own, theirs) for own, theirs, _ in pairs], len(children))
        counts = np.bincount(exact.parents, minlength=exact.size)
        if counts.take(exact.children[exact.children > 0]).all():
            return exact
    columns = [
        collated(stacked(own, theirs), column)
        if own.dtype == theirs.dtype
        else stacked(own, collated(theirs, column))
        for own, theirs, column in pairs
    ]
    return _link(columns, len(children))


def _link(columns: list[pl.Series], children: int) -> Link:
    """Each column holds the children's values, and then the parents'."""
    groups = _numbers(columns[0])
    for part in map(_numbers, columns[1:]):
        combined = groups * (part.max(initial=0) + 1) + part
        groups = (np.unique(combined, return_inverse=True)[1] + 1) * ((groups > 0) & (part > 0))
    return Link(groups[:children], groups[children:])


def _numbers(values: pl.Series) -> NDArray[np.int64]:
    """Equal for equal values, 0 for NULL, and at most twice the length."""
    if values.dtype == pl.Int64:  # Most such keys lie close together, and number themselves.
        least, most = values.min(), values.max()
        if isinstance(least, int) and isinstance(most, int) and most - least < 2 * len(values):
            if not values.has_nulls():
                numbers: NDArray[np.int64] = values.to_numpy() - least + 1
                return numbers
            return (values - least + 1).fill_null(0).to_numpy()
    if values.dtype == pl.String:
        places = _number_hashes(values.hash().to_numpy())
        if places.max(initial=0) == values.n_unique():  # No two texts share a number.
            if values.has_nulls():
                places[values.is_null().to_numpy()] = 0
            return places
    return value_ranks(values)


def _number_hashes(hashes: NDArray[np.uint64]) -> NDArray[np.int64]:
    """From 1. Some bits give way to the position, since plain words sort the fastest."""
    count, bits = len(hashes), len(hashes).bit_length()
    words = np.sort(hashes.view(np.int64) << bits | np.arange(count))
    is_new, numbers = np.ones(count, bool), np.empty(count, np.int64)
    is_new[1:] = (words[1:] ^ words[:-1]) >> bits
    numbers[words & (1 << bits) - 1] = is_new.cumsum()
    return numbers
