"""Makes a task of a definition: audits it, dates its tables, and deals its folds."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import polars as pl

from relarium.audit.findings import audit
from relarium.audit.times import choose_times
from relarium.folds import bind_task, needed_columns, task_kind
from relarium.schema import Schema, Table
from relarium.task import Split, Task, TaskDefinition, TaskKind

Frames = Mapping[str, pl.LazyFrame]
"""Every table, with its columns in the schema's order."""

_Definition = TypeVar("_Definition", bound=TaskDefinition)


def bind_audited(
    dataset: str,
    definition: TaskDefinition,
    schema: Schema,
    frames: Frames,
    read: Callable[[Table, Sequence[str]], pl.DataFrame],
    data_hash: str,
) -> tuple[Task, pl.DataFrame]:
    """The task and its answers. `read` gives columns with the types that keys are written in."""
    table = schema.table(definition.target.table)
    definition = audited(definition, schema, frames)
    rows = read(table, needed_columns(schema, definition))
    if definition.split is Split.TEMPORAL:
        times = choose_times(schema, definition, definition.times[table.name], frames)
        definition = definition.model_copy(update={"times": times})
    return bind_task(dataset, definition, schema, rows, data_hash)


def audited(definition: _Definition, schema: Schema, frames: Frames) -> _Definition:
    """With the audit's findings added, and with what they hide hidden."""
    target = definition.target
    table = schema.table(target.table)
    labels = present_values(frames, table, target.column)
    kind = task_kind(definition, table.column(target.column), labels)
    found = audit(schema, target, kind is TaskKind.CLASSIFICATION, frames)
    hidden = [*definition.hidden, *(place for finding in found for place in finding.hides)]
    known = {(finding.places, finding.hides) for finding in definition.findings}
    fresh = (finding for finding in found if (finding.places, finding.hides) not in known)
    return definition.model_copy(
        update={"hidden": tuple(dict.fromkeys(hidden)), "findings": (*definition.findings, *fresh)}
    )


def present_values(frames: Frames, table: Table, column: str) -> pl.Series:
    values = pl.nth(table.column_names.index(column)).drop_nulls().alias("values")
    return frames[table.name].select(values).collect().to_series()
