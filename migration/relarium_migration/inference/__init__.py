"""Proposes the keys that a source does not declare."""

from collections.abc import Mapping

import polars as pl

from relarium_migration.schema_file import KeyEntry, SchemaFile, TableEntry


def infer_keys(frames: Mapping[str, pl.LazyFrame], declared: SchemaFile) -> SchemaFile:
    """A unique first column is the primary key, and a column named after it refers to it."""
    names = {table: frame.collect_schema().names() for table, frame in frames.items()}

    def values(table: str, column: str) -> pl.Series:
        return frames[table].select(pl.nth(names[table].index(column))).collect().to_series()

    keys = {table: declared.table(table).primary_key for table in frames}
    for table in frames:
        if keys[table] is None and names[table]:
            first = values(table, names[table][0])
            usable = first.dtype.is_integer() or first.dtype == pl.String
            if usable and not first.null_count() and first.n_unique() == len(first) > 0:
                keys[table] = (first.name,)
    proposals = {}
    for table in frames:
        found = tuple(
            KeyEntry(columns=(column,), parent=parent, parent_columns=key)
            for column in names[table]
            for parent, key in keys.items()
            if key and len(key) == 1 and parent != table and keys[table] != (column,)
            if column in (key[0], f"{parent.removesuffix('s')}_{key[0]}")
            if set(values(table, column).drop_nulls()) <= set(values(parent, key[0]))
        )
        known = declared.table(table)
        proposals[table] = TableEntry(
            primary_key=keys[table] if known.primary_key is None else None,
            foreign_keys=found or None if known.foreign_keys is None else None,
        )
    return SchemaFile(tables={t: e for t, e in proposals.items() if e != TableEntry()})
