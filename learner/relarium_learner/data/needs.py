"""Spares the server the tables and columns that a model would never look at."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import polars as pl

from relarium.schema import Kind, Table
from relarium.sql.read import frame_type
from relarium.task import visible_schema
from relarium_learner.data.codebook import tables_within
from relarium_learner.data.detection import TIME_KINDS
from relarium_learner.data.meaning import Meaning
from relarium_learner.source import Source


def lean(source: Source, used: Collection[Meaning], hops: int) -> Source:
    """There, a table that is out of reach reads as empty, and an unused column as NULL."""
    task, schema = source.task, source.schema
    visible = visible_schema(schema, task)
    # A table one hop further is counted. On a temporal task, any table may date another.
    near = tables_within(visible, task.target.table, hops + 1) if hops else {task.target.table}
    unused = {Kind.BINARY, Kind.GEOMETRY, *(() if Meaning.TIMESTAMP in used else TIME_KINDS)}
    kept = {(task.target.table, name) for name in task.key_source} | set(task.times.items())
    kept |= {(task.target.table, task.group)} if task.group else set()
    kept |= {(t, c) for t, chosen in source.meanings.items() for c in chosen if chosen[c] in used}
    for table in schema.tables:
        kept |= {(table.name, name) for name in table.primary_key}
        for key in table.foreign_keys:
            kept |= {(table.name, name) for name in key.columns}
            kept |= {(key.parent, name) for name in key.parent_columns}

    def read(table: Table, names: Sequence[str]) -> pl.DataFrame:
        columns = [table.column(name) for name in names]
        wanted = [c.name for c in columns if c.kind not in unused or (table.name, c.name) in kept]
        rows = source.read(table, wanted) if wanted and (table.name in near or task.times) else None
        if rows is not None and len(wanted) == len(names):
            return rows
        return pl.DataFrame(
            [
                rows[column.name]
                if rows is not None and column.name in wanted
                else pl.Series(column.name, dtype=frame_type(column)).clear(
                    0 if rows is None else len(rows)
                )
                for column in columns
            ]
        )

    return replace(source, read=read)
