"""Writes the columns that a model of ours may see in the form that a peer reads."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.accuracy.plan import CATEGORY, DEPTH, NUMBER, ROW, TIME, Link, Plan
from relarium.local.links import link
from relarium.schema import ForeignKey, Kind, Table
from relarium_learner.data.values import as_days, as_names, as_numbers
from relarium_learner.problem import Database

MOST_DAYS = 100_000
"""From 1970. A date of pandas lies no further."""


def export(database: Database, folder: Path, *, is_classification: bool) -> Plan:
    """Tables and columns are numbered, since the peers cannot take every name."""
    tables = _within_reach(database)
    names = {table.name: f"table{place}" for place, table in enumerate(tables)}
    links: list[Link] = []
    for table in tables:
        columns = [pl.int_range(len(database.frames[table.name]), eager=True).alias(ROW)]
        for key in table.foreign_keys:
            if key.parent in names:
                rows = _parent_rows(database, table, key).alias(f"key{len(links)}")
                is_single = not rows.drop_nulls().is_duplicated().any()
                links.append(Link(names[table.name], names[key.parent], rows.name, is_single))
                columns.append(rows)
        frame = pl.DataFrame([*columns, *_attributes(database, table)])
        frame.write_parquet(folder / f"{names[table.name]}.parquet")
    plan = Plan(names[database.target_table], (*names.values(),), (*links,), is_classification)
    plan.write(folder)
    return plan


def _within_reach(database: Database) -> list[Table]:
    """The target's table is first, so that a cycle loses a key that lies further away."""
    tables = {t.name: t for t in database.schema.tables if len(database.frames[t.name])}
    pairs = [(name, key.parent) for name, table in tables.items() for key in table.foreign_keys]
    pairs += [(parent, child) for child, parent in pairs]
    reached = {database.target_table: None}
    for _ in range(DEPTH):
        reached |= {far: None for near, far in pairs if near in reached and far in tables}
    return [tables[name] for name in reached]


def _parent_rows(database: Database, table: Table, key: ForeignKey) -> pl.Series:
    """Where several rows have the parent's key, one of them stands for all."""
    matched = link(database.schema, database.frames, table.name, key)
    row_of = np.full(matched.size, -1)
    row_of[matched.parents] = np.arange(len(matched.parents))
    row_of[0] = -1
    return pl.Series(row_of[matched.children]).replace(-1, None)


def _attributes(database: Database, table: Table) -> list[pl.Series]:
    """All but the keys. A part of a composite key that refers to no table is an attribute."""
    declared = database.declared.table(table.name)
    keys = {name for key in declared.foreign_keys for name in key.columns}
    found = []
    for place, column in enumerate(table.columns):
        values = database.frames[table.name][column.name].alias("value")
        is_identifier = declared.primary_key == (column.name,) or (
            (column.kind is Kind.TEXT or column.name in declared.primary_key)
            and values.n_unique() == len(values)
        )
        if column.name in keys or is_identifier or column.kind in (Kind.BINARY, Kind.GEOMETRY):
            continue
        if column.kind is Kind.TEXT:
            names = as_names(values, column).rank("dense").cast(pl.String)
            found.append(names.alias(f"{CATEGORY}{place}"))
        elif column.kind in (Kind.DATE, Kind.DATETIME):
            days = pl.Series(f"{TIME}{place}", as_days(values, column), nan_to_null=True)
            milliseconds = days.clip(-MOST_DAYS, MOST_DAYS) * 86_400_000
            found.append(milliseconds.cast(pl.Int64).cast(pl.Datetime("ms")))
        else:
            found.append(pl.Series(f"{NUMBER}{place}", as_numbers(values)))
    return found
