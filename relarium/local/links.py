"""Matches the rows that a foreign key joins, as the server would."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.collation import collated, factorised, stacked, value_ranks
from relarium.schema import Column, ForeignKey, Schema


@dataclass(frozen=True)
class Link:
    """A number for each row of either side: equal where the keys are, and 0 if a part is NULL."""

    children: NDArray[np.int64]
    parents: NDArray[np.int64]

    @cached_property
    def size(self) -> int:
        return int(max(self.children.max(initial=0), self.parents.max(initial=0))) + 1


def link(schema: Schema, frames: Mapping[str, pl.DataFrame], child: str, key: ForeignKey) -> Link:
    children, parents = frames[child], frames[key.parent]
    parts = (
        _match(
            children[own].alias("key"),
            parents[theirs].alias("key"),
            schema.table(key.parent).column(theirs),
        )
        for own, theirs in zip(key.columns, key.parent_columns, strict=True)
    )
    groups = next(parts)
    for part in parts:
        combined = pl.Series(groups * (part.max(initial=0) + 1) + part)
        groups = _numbers(combined) * ((groups > 0) & (part > 0))
    return Link(groups[: len(children)], groups[len(children) :])


def _match(own: pl.Series, theirs: pl.Series, column: Column) -> NDArray[np.int64]:
    if own.dtype == theirs.dtype == pl.String:
        distinct, places = factorised(pl.concat([own, theirs]))
        return np.append(value_ranks(collated(distinct, column)), 0).take(places)
    return _numbers(stacked(own, collated(theirs, column)))


def _numbers(values: pl.Series) -> NDArray[np.int64]:
    """Integers that lie close together, as most keys do, number themselves."""
    if values.dtype == pl.Int64:
        least, most = values.min(), values.max()
        if isinstance(least, int) and isinstance(most, int) and most - least < 2 * len(values):
            if not values.has_nulls():
                return values.to_numpy() - least + 1
            return (values - least + 1).fill_null(0).to_numpy()
    return value_ranks(values)
