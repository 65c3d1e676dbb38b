"""Binds declared tasks to their data: audits each, deals its folds, and writes its files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl
from sqlalchemy import URL

from relarium.audit import audit
from relarium.errors import RelariumError
from relarium.files import FileStore
from relarium.folds import bind_task, folds_csv, needed_columns, task_kind
from relarium.schema import Schema
from relarium.sql.connect import DatabaseError
from relarium.sql.read import read_table
from relarium.task import (
    Split,
    Task,
    TaskDefinition,
    TaskKind,
    find_hidden,
    find_target,
)
from relarium_migration.cataloguing import TaskFiles
from relarium_migration.declaration import Declaration
from relarium_migration.notes import Notes
from relarium_migration.schema_file import TaskEntry
from relarium_migration.timeline import choose_times

TEMPORAL = "temporal"
FEWEST_TIMES = 20
"""With fewer distinct times, a manifest's dataset gets no temporal task unless it declares one."""


def entry_of(task: Task) -> TaskEntry:
    """The declaration that gives this task again. The audit hides its own findings anew."""
    automatic = {place for finding in task.findings for place in finding.hides}
    return TaskEntry(
        target=str(task.target),
        kind=task.kind,
        exclude=tuple(str(place) for place in task.hidden if place not in automatic),
        group=task.group,
        time=task.times.get(task.target.table),
    )


def define_task(schema: Schema, name: str, entry: TaskEntry) -> TaskDefinition:
    target = find_target(schema, spelled(schema, entry.target))

    def own_column(text: str) -> str:
        place = f"{target.table}.{text.removeprefix(f'{target.table}.')}"
        return find_target(schema, spelled(schema, place)).column

    if entry.group and entry.time:
        raise RelariumError("A task is split by a group or by time, and not by both.")
    return TaskDefinition(
        name=name,
        target=target,
        kind=entry.kind,
        hidden=tuple(find_hidden(schema, spelled(schema, text)) for text in entry.exclude),
        split=Split.TEMPORAL if entry.time else Split.GROUPED if entry.group else Split.RANDOM,
        group=own_column(entry.group) if entry.group else None,
        times={target.table: own_column(entry.time)} if entry.time else {},
    )


def define_tasks(
    schema: Schema, declaration: Declaration, earlier: Mapping[str, TaskEntry], notes: Notes
) -> dict[str, TaskDefinition]:
    """The `earlier` tasks of the dataset stay, where they still fit and are not declared anew."""
    declared, implied = declaration.extras.tasks, {}
    if declaration.time and "main" in declared:
        timed = {"time": declaration.time, "group": None}
        implied[TEMPORAL] = declared["main"].model_copy(update=timed)
    entries, definitions = merged(earlier, {**implied, **declared}, notes), {}
    for name in sorted(entries, key=task_order):
        with _fitting(name, declaration, notes):
            definitions[name] = define_task(schema, name, entries[name])
    return definitions


def merged(
    earlier: Mapping[str, TaskEntry], new: Mapping[str, TaskEntry], notes: Notes
) -> dict[str, TaskEntry]:
    """A closed leak must not reopen by oversight.

    So a task hides what it hid while its target stays, and `temporal` hides what `main` does.
    """
    entries = {**earlier, **new}
    for name in sorted(entries, key=task_order):
        entry = entries[name]
        for model in (earlier.get(name), entries.get("main") if name == TEMPORAL else None):
            if model and model.target.lower() == entry.target.lower():
                known = {place.lower() for place in entry.exclude}
                kept = [place for place in model.exclude if place.lower() not in known]
                entry = entry.model_copy(update={"exclude": (*entry.exclude, *kept)})
                for place in kept:
                    notes.add("Still hidden, though not declared again", f"{place} in {name}")
        entries[name] = entry
    return entries


def task_order(name: str) -> tuple[bool, str]:
    return name != "main", name


@dataclass(frozen=True)
class TaskBinder:
    dataset: str
    url: URL
    schema: Schema
    frames: Mapping[str, pl.LazyFrame]
    """The tables' Parquet files."""
    data_hash: str
    store: FileStore

    def bind_all(
        self, declaration: Declaration, definitions: Mapping[str, TaskDefinition], notes: Notes
    ) -> list[TaskFiles]:
        bound = []
        for name, definition in definitions.items():
            with _fitting(name, declaration, notes):
                is_implied = (
                    name == TEMPORAL and declaration.time and not _is_asked(name, declaration)
                )
                if is_implied and name not in declaration.extras.tasks:
                    self._require_history(definition)
                bound.append(self.bind(definition))
        return bound

    def bind(self, definition: TaskDefinition) -> TaskFiles:
        schema, target = self.schema, definition.target
        table = schema.table(target.table)
        kind = task_kind(
            definition, table.column(target.column), self._values(definition, target.column)
        )
        findings = audit(schema, target, kind is TaskKind.CLASSIFICATION, self.frames)
        hidden = [*definition.hidden, *(place for finding in findings for place in finding.hides)]
        audited = {"hidden": tuple(dict.fromkeys(hidden)), "findings": findings}
        definition = definition.model_copy(update=audited)
        rows = read_table(self.url, table, needed_columns(schema, definition))
        if definition.split is Split.TEMPORAL:
            times = choose_times(schema, definition, definition.times[table.name], self.frames)
            definition = definition.model_copy(update={"times": times})
        task, answers = bind_task(self.dataset, definition, schema, rows, self.data_hash)
        with self.store.draft() as path:
            answers.write_parquet(path)
            stored = self.store.keep("answers.parquet", path)
        return TaskFiles(task, self.store.put("folds.csv", folds_csv(task, answers)), stored)

    def _values(self, definition: TaskDefinition, column: str) -> pl.Series:
        """Of a column of the target's table, without its NULLs."""
        table = self.schema.table(definition.target.table)
        values = pl.nth(table.column_names.index(column)).drop_nulls().alias("values")
        return self.frames[table.name].select(values).collect().to_series()

    def _require_history(self, definition: TaskDefinition) -> None:
        time = definition.times[definition.target.table]
        if (distinct := self._values(definition, time).n_unique()) < FEWEST_TIMES:
            raise RelariumError(f"{time} has only {distinct} distinct values")


def _is_asked(task: str, declaration: Declaration) -> bool:
    """Whether the operator named this task, so that the dataset fails without it."""
    is_timed = task == TEMPORAL and declaration.time is not None
    return declaration.needs_tasks and (is_timed or task in declaration.extras.tasks)


@contextmanager
def _fitting(task: str, declaration: Declaration, notes: Notes) -> Iterator[None]:
    try:
        yield
    except RelariumError as error:
        if _is_asked(task, declaration) or isinstance(error, DatabaseError):
            raise
        notes.add("Tasks left out", f"{task} ({str(error).rstrip('.')})")


def spelled(schema: Schema, text: str) -> str:
    """Copies of one database differ in the case of their names, by the system they came from."""
    places = [
        *schema.table_names,
        *(f"{table.name}.{column}" for table in schema.tables for column in table.column_names),
    ]
    matches = [place for place in places if place.lower() == text.lower()]
    return matches[0] if len(matches) == 1 else text
