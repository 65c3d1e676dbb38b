"""Loads tables of typed columns, by the same way in as a dump."""

from collections.abc import Iterator, Mapping

import polars as pl

from relarium.declaring import KEYS_LEFT_OUT
from relarium_migration.dump.lanes import loading_session
from relarium_migration.dump.restore import restore_statements
from relarium_migration.dump.statements import Statement
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop
from relarium_migration.sqltext import insert_statements
from relarium_migration.tabular.agreement import agreed
from relarium_migration.tabular.definitions import add_foreign_keys, create_table
from relarium_migration.tabular.frames import Frames, column, measured
from relarium_migration.tabular.links import links_of, tied_columns
from relarium_migration.tabular.storable import storable
from relarium_migration.tabular.types import Shape, shapes

_BATCH_ROWS = 50_000
_BATCH_BYTES = 32_000_000
# Zero dates, invalid dates and the ENUM value '' arrive. The loader fails on any loss by itself.
_MODE = b"SET sql_mode = 'ALLOW_INVALID_DATES'"


def load_tables(workshop: Workshop, frames: Frames, keys: SchemaFile) -> None:
    """Every name in `keys` is right, though a foreign key's parent table may be absent."""
    notes, links = workshop.notes, links_of(keys)
    groups = tied_columns(links, frames)
    frames = {t: storable(rows, t, keys.table(t).types, notes) for t, rows in frames.items()}
    frames = agreed(frames, groups, keys, notes)
    stored = shapes(frames, groups, keys)
    with loading_session(workshop.url) as session:
        primary_keys = {
            table: create_table(
                session, table, stored[table], _key(table, rows, keys, notes), notes
            )
            for table, rows in frames.items()
        }
        restore_statements(workshop.url, _inserts(frames, stored), notes)
        add_foreign_keys(session, links, stored, primary_keys, notes)


def _key(table: str, rows: pl.LazyFrame, keys: SchemaFile, notes: Notes) -> tuple[str, ...]:
    key = keys.table(table).primary_key or ()
    if any(measured(rows, *(column(rows, name).null_count() for name in key))):
        notes.add(KEYS_LEFT_OUT, f"the primary key of {table} (it holds NULL)")
        return ()
    return key


def _inserts(frames: Frames, stored: Mapping[str, Shape]) -> Iterator[Statement]:
    yield Statement(None, _MODE)
    for table, rows in frames.items():
        shape = stored[table]
        written = rows.select(
            _written(pl.nth(at), dtype, shape.types[name])
            for at, (name, dtype) in enumerate(rows.collect_schema().items())
        )
        size = min(_BATCH_ROWS, _BATCH_BYTES // shape.row_bytes + 1)
        for batch in written.collect_batches(chunk_size=size):
            for insert in insert_statements(table, batch):
                yield Statement(None, insert, is_literal=True)


def _written(values: pl.Expr, dtype: pl.DataType, sql_type: str) -> pl.Expr:
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.6f")
    if dtype == pl.Float32 and sql_type == "float":
        return values.cast(pl.Float64)  # The largest float's short spelling is out of range.
    return values
