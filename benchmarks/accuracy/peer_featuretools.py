"""Featuretools' deep feature synthesis, with its default primitives."""

from collections.abc import Mapping

import featuretools
import pandas as pd

from benchmarks.accuracy.plan import CATEGORY, DEPTH, NUMBER, ROW, TIME, Plan

TYPES = {NUMBER: "Double", CATEGORY: "Categorical", TIME: "Datetime"}


def synthesise(plan: Plan, frames: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """It recurses for ever on a cycle of keys, so it is given none."""
    links = plan.acyclic_links()
    entities = featuretools.EntitySet()
    for table, frame in frames.items():
        keys = [link.key for link in links if link.child == table]
        types = {c: kind for role, kind in TYPES.items() for c in frame.filter(regex=f"^{role}")}
        given = frame[[ROW, *types]].assign(**{k: frame[k].fillna(-1).astype(int) for k in keys})
        types |= dict.fromkeys([ROW, *keys], "Integer")
        entities.add_dataframe(given, table, index=ROW, logical_types=types)
    for link in links:
        entities.add_relationship(link.parent, ROW, link.child, link.key)
    # It would take a key for a feature, and the order of a key's values is not to be used.
    ignored = {table: [link.key for link in links if link.child == table] for table in frames}
    matrix: pd.DataFrame
    matrix, _ = featuretools.dfs(
        entityset=entities,
        target_dataframe_name=plan.target,
        max_depth=DEPTH,
        ignore_columns=ignored,
    )
    return matrix.sort_index()
