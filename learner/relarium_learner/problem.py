"""A task with its data. The inputs are kept apart from the labels, so that none can mix them."""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.collation import collated, value_ranks
from relarium.folds import NO_FOLD
from relarium.keys import class_names
from relarium.local import targets as target_rows
from relarium.local.frames import order, pick, take
from relarium.local.timeline import Timeline
from relarium.schema import Schema, Table
from relarium.task import FOLD, FOLD_COUNT, PREDICTION, Task, visible_schema
from relarium_learner.data.meaning import Meanings

Rows = NDArray[np.int64]
"""Positions in one table's frame."""

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]
"""Reads the named columns of a table, with the rows in any order."""

EVERY_LABEL = FOLD_COUNT
"""A fold after the last. Its split trains on every labelled row, and tests none."""


@dataclass(frozen=True)
class Database:
    """All that a model may take as input. It holds no label."""

    schema: Schema
    declared: Schema
    """The schema before anything was hidden. A column stays a key when its parent is hidden."""
    frames: Mapping[str, pl.DataFrame]
    target_table: str
    timeline: Timeline | None = None
    """Of a temporal task."""
    present: float = math.inf
    """The moment of the latest row that is not tested."""
    meanings: Meanings = field(default_factory=dict)
    """Those that the user chose. The rest are detected."""

    @property
    def past_rows(self) -> int:
        """Of the target table."""
        if self.timeline is None:
            return len(self.frames[self.target_table])
        return int((self.timeline.rows[self.target_table] <= self.present).sum())

    def past(self) -> Self:
        """What every tested row may see, and so all that a statistic may be taken from."""
        if (timeline := self.timeline) is None:
            return self
        frames = {t: timeline.as_of(t, rows, self.present) for t, rows in self.frames.items()}
        return replace(self, frames=frames, timeline=None)


@dataclass(frozen=True)
class Split:
    """What a model is told of one tested fold: its rows, and the labels that it may learn from."""

    fold: int
    training_rows: Rows
    training_labels: NDArray[np.int64] | NDArray[np.float64]
    """Positions in `classes`, or the numbers to predict."""
    classes: tuple[str, ...]
    """Those that the training folds hold: even the list of all classes tells of the tested fold."""
    tested_rows: Rows
    """One row for each key."""
    training_slices: NDArray[np.int8] | None = None
    """On a temporal task, the fold of each training row: a higher one is later."""
    training_groups: Rows | None = None
    """Equal for training rows that had to share a fold, if any had to."""


@dataclass(frozen=True)
class Problem:
    task: Task
    targets: pl.DataFrame
    """For each row of the target table: its key, its fold, and its label as `prediction`."""
    read_database: Callable[[], Database]
    """Deferred, since not every model looks at the inputs."""
    groups: Rows | None = None
    """For each row of the target table, as `Split.training_groups`."""

    @property
    def answers(self) -> pl.DataFrame:
        return target_rows.answers(self.task, self.targets)

    def split(self, fold: int) -> Split:
        folds, is_temporal = self.targets[FOLD].to_numpy(), bool(self.task.times)
        is_open = folds < fold if is_temporal else folds != fold
        training = np.flatnonzero(is_open & (folds != NO_FOLD))
        labels = self.targets[PREDICTION].gather(training)
        classes: tuple[str, ...] = ()
        if self.task.classes:
            classes = tuple(class_names(labels.unique().sort()))
            labels = labels.rank("dense").cast(pl.Int64) - 1
        tested = target_rows.tested_rows(self.task, self.targets, fold).cast(pl.Int64)
        slices = folds[training] if is_temporal else None
        groups = None if self.groups is None else self.groups[training]
        tested_rows = tested.to_numpy(writable=True)
        return Split(fold, training, labels.to_numpy(), classes, tested_rows, slices, groups)


def read_problem(
    task: Task,
    schema: Schema,
    folds: bytes,
    read: Reader,
    meanings: Meanings | None = None,
    connections: int = 1,
) -> Problem:
    target = task.target
    inputs = input_columns(task, visible_schema(schema, task).table(target.table))
    table, grouping = schema.table(target.table), [task.group] if task.group else []
    rows = read(table, list(dict.fromkeys([*task.key_source, *inputs, *grouping, target.column])))
    # The label comes last: it orders only rows that no model can tell apart.
    rows = take(rows, order([row_hashes(rows, task.key_source), rows[target.column]]))
    targets = target_rows.label_rows(task, rows, folds)

    def read_database() -> Database:
        database = read_inputs(task, schema, rows, read, connections)
        if database.timeline is not None:
            known = targets[FOLD].is_between(0, min(task.tested_folds) - 1).to_numpy()
            present = database.timeline.rows[target.table][known].max(initial=-math.inf)
            database = replace(database, present=present)
        return replace(database, meanings=meanings or {})

    return Problem(task, targets, read_database, _groups(task, table, rows))


def _groups(task: Task, table: Table, rows: pl.DataFrame) -> Rows | None:
    if task.group:
        numbers = value_ranks(collated(rows[task.group].alias("group"), table.column(task.group)))
        return np.where(numbers > 0, numbers, -np.arange(len(rows)))
    return None if table.primary_key else value_ranks(row_hashes(rows, task.key_source))


def read_inputs(
    task: Task, schema: Schema, targets: pl.DataFrame, read: Reader, connections: int = 1
) -> Database:
    """The rows of the target's table are given, and keep their order."""
    visible = visible_schema(schema, task)

    def frame(table: Table) -> pl.DataFrame:
        names = input_columns(task, table)
        if table.name == task.target.table:
            return pick(targets, names)
        if not names:
            return pl.DataFrame()
        rows = read(schema.table(table.name), names)
        return take(rows, row_hashes(rows, table.primary_key or names).arg_sort())

    with ThreadPoolExecutor(connections) as pool:
        each = pool.map if connections > 1 else map
        whole = dict(zip(visible.table_names, each(frame, visible.tables), strict=True))
    frames = {table.name: pick(whole[table.name], table.column_names) for table in visible.tables}
    timeline = Timeline.of(task, visible, whole) if task.times else None
    return Database(visible, schema, frames, task.target.table, timeline)


def input_columns(task: Task, visible: Table) -> list[str]:
    """The column that dates a table is read even if it is hidden."""
    time = [task.times[visible.name]] if visible.name in task.times else []
    return list(dict.fromkeys([*visible.column_names, *time]))


def row_hashes(rows: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """In their order, rows depend neither on how a server sent them nor on how keys were dealt."""
    return pl.DataFrame(
        [rows[name].alias(str(place)) for place, name in enumerate(key)]
    ).hash_rows()
