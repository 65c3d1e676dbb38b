"""Loads tables of typed columns, by the same way in as a dump."""

from collections.abc import Iterator, Mapping

import polars as pl

from relarium.sql.connect import quote, quote_list
from relarium_migration.dump.restore import restore_statements
from relarium_migration.dump.statements import Statement
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop
from relarium_migration.sqltext import insert_statements
from relarium_migration.tabular.types import COLLATION, sql_types, storable

_BATCH_ROWS = 50_000


def load_tables(workshop: Workshop, frames: Mapping[str, pl.LazyFrame], keys: SchemaFile) -> None:
    restore_statements(workshop.url, _statements(frames, keys), workshop.notes)


def _statements(frames: Mapping[str, pl.LazyFrame], keys: SchemaFile) -> Iterator[Statement]:
    links = [
        (name, key, key.parent_columns or keys.table(key.parent).primary_key or ())
        for name in frames
        for key in keys.table(name).foreign_keys or ()
    ]
    for name, rows in frames.items():
        rows = storable(rows, name)
        primary_key = keys.table(name).primary_key or ()
        indexed = {*primary_key}
        indexed.update(c for child, key, _ in links if child == name for c in key.columns)
        definitions = [f"{quote(c)} {kind}" for c, kind in sql_types(rows, indexed).items()]
        definitions += [f"PRIMARY KEY ({quote_list(primary_key)})"] * bool(primary_key)
        text = f"CREATE TABLE {quote(name)} ({', '.join(definitions)}) COLLATE {COLLATION}"
        yield Statement(None, text.encode())
        for batch in rows.collect_batches(chunk_size=_BATCH_ROWS):
            for insert in insert_statements(name, batch):
                yield Statement(None, insert, is_literal=True)
    for name, key, parent_columns in links:
        if parent_columns != keys.table(key.parent).primary_key:
            text = f"ALTER TABLE {quote(key.parent)} ADD KEY ({quote_list(parent_columns)})"
            yield Statement(None, text.encode())
        text = (
            f"ALTER TABLE {quote(name)} ADD FOREIGN KEY ({quote_list(key.columns)})"
            f" REFERENCES {quote(key.parent)} ({quote_list(parent_columns)})"
        )
        yield Statement(None, text.encode())
