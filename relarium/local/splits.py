"""What a model may see of a task: the inputs, which hold no label, and each fold's rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.errors import RelariumError
from relarium.local.copy import Copy
from relarium.local.frames import Converter, order, pick, take
from relarium.local.targets import read_targets, tested_rows, training_rows
from relarium.local.timeline import Timeline
from relarium.schema import Schema, Table
from relarium.task import FOLD, PREDICTION, Split, Task, visible_schema


@dataclass(frozen=True)
class Inputs:
    schema: Schema
    frames: Mapping[str, pl.DataFrame]
    timeline: Timeline | None = None


@dataclass(frozen=True)
class TaskData:
    task: Task
    inputs: Inputs
    targets: pl.DataFrame
    """See `read_targets`. Its rows are those of the target's table among the inputs."""


@dataclass(frozen=True)
class FoldSplit:
    """One tested fold. Nothing in it holds a label of that fold."""

    fold: int
    key: list[str]
    target: str
    train: Any = field(repr=False)
    """The key, the visible columns and the target, for the rows of the other folds."""
    train_folds: NDArray[np.int8] = field(repr=False)
    test: Any = field(repr=False)
    """The key and the visible columns, once for each key of the fold."""
    tables: dict[str, Any] = field(repr=False)
    _inputs: Inputs = field(repr=False)
    _convert: Converter = field(repr=False)

    @property
    def schema(self) -> Schema:
        return self._inputs.schema

    def as_of(self, time: date | float | str) -> dict[str, Any]:
        """The tables as a prediction for that time may see them."""
        if (timeline := self._inputs.timeline) is None:
            raise RelariumError("This task is not temporal, so all of `tables` may be used.")
        moment = timeline.moment(time)
        return {
            table: self._convert(timeline.as_of(table, rows, moment))
            for table, rows in self._inputs.frames.items()
        }


def read_task(copy: Copy, task: Task) -> TaskData:
    visible = visible_schema(copy.schema, task)
    whole = {table.name: _sorted(copy.table(table.name), table, task) for table in visible.tables}
    timeline = Timeline.of(task, visible, whole) if task.split is Split.TEMPORAL else None
    frames = {table.name: pick(whole[table.name], table.column_names) for table in visible.tables}
    targets = read_targets(copy, task, whole[task.target.table])
    return TaskData(task, Inputs(visible, frames, timeline), targets)


def _sorted(rows: pl.DataFrame, visible: Table, task: Task) -> pl.DataFrame:
    """By what is visible, since the order in which rows were stored may follow the labels."""
    names = visible.primary_key or visible.column_names
    if visible.name == task.target.table:
        names += task.key_source
    return take(rows, order([rows[name] for name in names])) if names else rows


def fold_split(data: TaskData, fold: int, convert: Converter) -> FoldSplit:
    task, targets, inputs = data.task, data.targets, data.inputs
    check_fold(task, fold)
    own = inputs.frames[task.target.table]
    shown = [own[name] for name in own.columns if name not in task.key]
    rows = pl.DataFrame([*targets[list(task.key)].get_columns(), *shown])
    if inputs.timeline is not None:
        rows = inputs.timeline.without_later_dates(rows, inputs.timeline.rows[task.target.table])
        rows = rows.with_columns(targets[list(task.key)].get_columns())
    training = training_rows(targets, fold)
    labelled = pl.DataFrame([*rows.get_columns(), targets[PREDICTION].alias(task.target.column)])
    return FoldSplit(
        fold=fold,
        key=list(task.key),
        target=task.target.column,
        train=convert(take(labelled, training)),
        train_folds=targets[FOLD].gather(training).to_numpy(),
        test=convert(take(rows, tested_rows(task, targets, fold))),
        tables={table: convert(frame) for table, frame in inputs.frames.items()},
        _inputs=inputs,
        _convert=convert,
    )


def check_fold(task: Task, fold: int) -> None:
    if fold not in task.tested_folds:
        tested = ", ".join(map(str, task.tested_folds))
        raise RelariumError(f"{task.board} does not test fold {fold}. Choose from {tested}.")
