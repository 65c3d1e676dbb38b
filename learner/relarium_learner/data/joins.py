"""Finds the pairs of rows that a foreign key joins."""

import numpy as np
import polars as pl

from relarium.collation import collated, stacked, value_ranks
from relarium.schema import ForeignKey, Table
from relarium_learner.data.adjacency import Adjacency
from relarium_learner.problem import Database, Rows

MOST_PAIRS = 2_000_000


def join(database: Database, child: Table, key: ForeignKey) -> tuple[Rows, Rows]:
    """The child's rows and the parent's, pair by pair. Orphans and NULLs join nothing.

    A key to columns that are not unique can join every row to thousands. Past `MOST_PAIRS`, each
    child keeps an equal number of its parents, at least one, drawn at random.
    """
    own, theirs = _groups(database, child, key)
    random = np.random.default_rng(0)
    children, parents = np.flatnonzero(own), np.flatnonzero(theirs)
    group_count = max(own.max(initial=0), theirs.max(initial=0)) + 1
    by_group = Adjacency.of(theirs[parents], parents, int(group_count), random)
    fits = by_group.degrees(own[children]).sum() <= MOST_PAIRS
    limit = MOST_PAIRS if fits else max(1, MOST_PAIRS // len(children))
    positions, matched = by_group.draw(own[children], limit, random)
    return children[positions], matched


def _groups(database: Database, child: Table, key: ForeignKey) -> tuple[Rows, Rows]:
    """A number for each row of either side: equal where the keys are, and 0 if a part is NULL."""
    children, parents = database.frames[child.name], database.frames[key.parent]
    groups = np.ones(len(children) + len(parents), np.int64)
    for name, parent_name in zip(key.columns, key.parent_columns, strict=True):
        column = database.schema.table(key.parent).column(parent_name)
        own = children[name]
        if own.dtype == parents[parent_name].dtype:
            own = collated(own, column)
        ranks = value_ranks(stacked(own, collated(parents[parent_name], column)))
        combined = pl.Series(groups * (len(groups) + 1) + ranks)
        groups = value_ranks(combined) * ((groups > 0) & (ranks > 0))
    return groups[: len(children)], groups[len(children) :]
