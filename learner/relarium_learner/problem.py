"""A task with its data. The inputs are kept apart from the labels, so that none can mix them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.errors import RelariumError
from relarium.folds import NO_FOLD, row_folds
from relarium.keys import class_names, task_keys
from relarium.schema import Schema, Table
from relarium.task import FOLD, PREDICTION, Task, visible_schema

Rows = NDArray[np.int64]
"""Positions in one table's frame."""

Reader = Callable[[Table, Sequence[str]], pl.DataFrame]
"""Reads the named columns of a table, with the rows in any order."""


@dataclass(frozen=True)
class Database:
    """All that a model may take as input. It holds no label."""

    schema: Schema
    declared: Schema
    """The schema before anything was hidden. A column stays a key when its parent is hidden."""
    frames: Mapping[str, pl.DataFrame]
    target_table: str


@dataclass(frozen=True)
class Split:
    """What a model is told of one tested fold: its rows, and the labels of the other folds."""

    fold: int
    training_rows: Rows
    training_labels: NDArray[np.int64] | NDArray[np.float64]
    """Positions in `classes`, or the numbers to predict."""
    classes: tuple[str, ...]
    """Those that the training folds hold: even the list of all classes tells of the tested fold."""
    tested_rows: Rows
    """One row for each key."""


@dataclass(frozen=True)
class Problem:
    task: Task
    targets: pl.DataFrame
    """For each row of the target table: its key, its fold, and its label as `prediction`."""
    read_database: Callable[[], Database]
    """Deferred, since not every model looks at the inputs."""

    @property
    def answers(self) -> pl.DataFrame:
        """As `relarium.folds` defines and orders them."""
        labelled = self.targets.filter(self.targets[FOLD] != NO_FOLD)
        return labelled.sort([*self.task.key, PREDICTION])

    def split(self, fold: int) -> Split:
        folds = self.targets[FOLD].to_numpy()
        training = np.flatnonzero((folds != fold) & (folds != NO_FOLD))
        is_first = self.targets[list(self.task.key)].to_struct().is_first_distinct().to_numpy()
        labels = self.targets[PREDICTION].gather(training)
        classes: tuple[str, ...] = ()
        if self.task.classes:
            classes = tuple(class_names(labels.unique().sort()))
            labels = labels.rank("dense").cast(pl.Int64) - 1
        tested = np.flatnonzero((folds == fold) & is_first)
        return Split(fold, training, labels.to_numpy(), classes, tested)


def read_problem(task: Task, schema: Schema, folds: bytes, read: Reader) -> Problem:
    """Rows are sorted, so that a run does not depend on the order in which a server sends them."""
    visible, target = visible_schema(schema, task), task.target
    shown = visible.table(target.table).column_names
    names = list(dict.fromkeys([*task.key_source, *shown, target.column]))
    rows = read(schema.table(target.table), names)
    # The label comes last: it orders only rows that no model can tell apart.
    rows = _sorted(rows)
    labels = rows[target.column] if task.classes else rows[target.column].cast(pl.Float64)
    fold_of_row = row_folds(task, rows, folds)
    if (fold_of_row != NO_FOLD).sum() != task.labelled_rows:
        raise RelariumError(
            f"The rows of {target.table} do not match the folds of {task.board}. If the dataset "
            "was just published anew, try again; otherwise check RELARIUM_SQL_URL."
        )
    targets = task_keys(task, rows).with_columns(fold_of_row.alias(FOLD), labels.alias(PREDICTION))

    def frame(table: Table) -> pl.DataFrame:
        if table.name == target.table:
            return pl.DataFrame([rows[name] for name in shown], height=len(rows))
        return _sorted(read(table, table.column_names)) if table.columns else pl.DataFrame()

    def read_database() -> Database:
        frames = {table.name: frame(table) for table in visible.tables}
        return Database(visible, schema, frames, target.table)

    return Problem(task, targets, read_database)


def _sorted(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort([pl.nth(position) for position in range(rows.width)])
