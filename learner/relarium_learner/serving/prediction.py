"""Applies a saved model to a database."""

from pathlib import Path

import numpy as np
import polars as pl

from relarium.keys import task_keys
from relarium.local.frames import order, take
from relarium.sql.live import LiveDatabase, open_database
from relarium.task import Task
from relarium_learner.evaluation import prediction_lines
from relarium_learner.problem import read_inputs, row_hashes
from relarium_learner.serving.card import ModelCard
from relarium_learner.serving.inputs import ConformingReader, check_schema, needed_schema
from relarium_learner.serving.model import TrainedModel


def predict(
    folder: str | Path, db: str | Path, *, all_rows: bool = False, model: str | None = None
) -> pl.DataFrame:
    """A submission's columns, for the rows that have no label or had none in training.

    `model` is the `MODULE:FUNCTION` of a blueprint of the caller's own.
    """
    card = ModelCard.read(Path(folder))
    name, task = card.trusted_model(model), card.task
    database, needed = open_database(str(db)), needed_schema(card)
    check_schema(needed, database)
    read, table = ConformingReader(card, database), needed.table(task.target.table)
    rows = read(table, table.column_names, _label_column(task, database))
    rows = take(rows, row_hashes(rows, task.key_source).arg_sort())
    inputs = read_inputs(task, needed, rows, read)

    trained = TrainedModel.load(Path(folder), card)
    keys = task_keys(task, rows)
    known = trained.places(keys)
    is_wanted = np.ones(len(rows), bool)
    if task.target.column in rows.columns:
        # A row that has no label here is not the one that had a label in training.
        known[rows[task.target.column].is_null().to_numpy()] = -1
        is_wanted = (known < 0) | all_rows
    wanted = np.flatnonzero(is_wanted)
    wanted = wanted[take(keys, wanted).to_struct().is_first_distinct().to_numpy()]
    wanted = wanted[order(take(keys, wanted).get_columns()).to_numpy()]
    values = np.zeros((0, len(card.classes) or 1))
    if len(wanted):
        values = trained.predict(name, inputs, wanted, known)
    return prediction_lines(task, take(keys, wanted), card.classes, values)


def _label_column(task: Task, database: LiveDatabase) -> list[str]:
    """It only tells which rows to predict, so it may be absent."""
    present = database.schema.table(task.target.table).column_names
    return [task.target.column] if task.target.column in present else []
