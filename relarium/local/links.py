"""Matches the rows that a foreign key joins, as the server would."""

from collections.abc import Mapping
from dataclasses import dataclass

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

    @property
    def size(self) -> int:
        return int(max(self.children.max(initial=0), self.parents.max(initial=0))) + 1


def link(schema: Schema, frames: Mapping[str, pl.DataFrame], child: str, key: ForeignKey) -> Link:
    children, parents = frames[child], frames[key.parent]
    groups = np.ones(len(children) + len(parents), np.int64)
    for name, parent_name in zip(key.columns, key.parent_columns, strict=True):
        column = schema.table(key.parent).column(parent_name)
        own, theirs = children[name].alias("key"), parents[parent_name].alias("key")
        if own.dtype == theirs.dtype:
            own = collated(own, column)
        ranks = value_ranks(stacked(own, collated(theirs, column)))
        combined = pl.Series(groups * (len(groups) + 1) + ranks)
        groups = value_ranks(combined) * ((groups > 0) & (ranks > 0))
    return Link(groups[: len(children)], groups[len(children) :])
