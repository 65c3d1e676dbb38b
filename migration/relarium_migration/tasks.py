"""Binds declared tasks to their data: audits each, deals its folds, and writes its files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import polars as pl
from sqlalchemy import URL

from relarium.audit.binding import bind_audited, present_values
from relarium.declaring import TaskEntry, define_task
from relarium.errors import RelariumError
from relarium.files import FileStore
from relarium.folds import folds_csv
from relarium.schema import Schema
from relarium.sql.connect import DatabaseError
from relarium.sql.read import read_table
from relarium.task import (
    Task,
    TaskDefinition,
)
from relarium_migration.cataloguing import TaskFiles
from relarium_migration.declaration import Declaration
from relarium_migration.notes import Notes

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
        read = partial(read_table, self.url)
        task, answers = bind_audited(
            self.dataset, definition, self.schema, self.frames, read, self.data_hash
        )
        with self.store.draft() as path:
            answers.write_parquet(path)
            stored = self.store.keep("answers.parquet", path)
        return TaskFiles(task, self.store.put("folds.csv", folds_csv(task, answers)), stored)

    def _require_history(self, definition: TaskDefinition) -> None:
        time = definition.times[definition.target.table]
        table = self.schema.table(definition.target.table)
        if (distinct := present_values(self.frames, table, time).n_unique()) < FEWEST_TIMES:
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
