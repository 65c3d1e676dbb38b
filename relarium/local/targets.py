"""The rows of a task's target table, with their keys, folds and labels."""

from decimal import Decimal

import polars as pl

from relarium.errors import RelariumError
from relarium.folds import NO_FOLD, row_folds
from relarium.keys import task_keys
from relarium.local.copy import Copy
from relarium.schema import Column, Kind
from relarium.task import FOLD, PREDICTION, Task


def read_targets(copy: Copy, task: Task, rows: pl.DataFrame) -> pl.DataFrame:
    """For each row: its key, its fold, and its label as `prediction`."""
    table = copy.schema.table(task.target.table)
    names = dict.fromkeys([*task.key_source, task.target.column])
    rows = pl.DataFrame([_as_keyed(rows[name], table.column(name)) for name in names])
    return label_rows(task, rows, copy.folds(task))


def label_rows(task: Task, rows: pl.DataFrame, folds: bytes) -> pl.DataFrame:
    """As `read_targets`, from rows with the types that SQL gives."""
    fold_of_row = row_folds(task, rows, folds)
    labels = rows[task.target.column].alias(PREDICTION)
    if (fold_of_row != NO_FOLD).sum() != task.labelled_rows:
        raise RelariumError(
            f"The rows of {task.target.table} do not match the folds of {task.board}. "
            "If the dataset was just published anew, try again."
        )
    return task_keys(task, rows).with_columns(
        fold_of_row.alias(FOLD), labels if task.classes else labels.cast(pl.Float64)
    )


def _as_keyed(values: pl.Series, column: Column) -> pl.Series:
    """A key holds a TIME as seconds and a geometry as text, unlike a Parquet file."""
    if column.kind is Kind.GEOMETRY:
        raise RelariumError(
            f"This task's key holds the geometry {column.name}, which only SQL gives as folds.csv "
            "spells it. Read the rows by SQL, with ST_AsText."
        )
    if column.kind is not Kind.TIME:
        return values
    return pl.Series(column.name, [text and _seconds(text) for text in values], pl.Float64)


def _seconds(time: str) -> float:
    hours, minutes, seconds = map(Decimal, time.lstrip("-").split(":"))
    return float(hours * 3600 + minutes * 60 + seconds) * (-1 if time[0] == "-" else 1)


def answers(task: Task, targets: pl.DataFrame) -> pl.DataFrame:
    """As `relarium.folds` defines and orders them."""
    return targets.filter(targets[FOLD] != NO_FOLD).sort([*task.key, PREDICTION])


def tested_rows(task: Task, targets: pl.DataFrame, fold: int) -> pl.Series:
    """The position of one row for each key of the fold."""
    is_first = targets[list(task.key)].to_struct().is_first_distinct()
    return ((targets[FOLD] == fold) & is_first).arg_true()


def training_rows(targets: pl.DataFrame, *held_out: int) -> pl.Series:
    return (~targets[FOLD].is_in([NO_FOLD, *held_out])).arg_true()
