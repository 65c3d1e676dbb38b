"""A task's labelled rows, in a form that a short script can learn from with no SQL driver."""

import io

import polars as pl

from relarium.catalogue.accounts import guest_url
from relarium.folds import NO_FOLD, row_folds
from relarium.keys import class_names, task_keys
from relarium.schema import Kind, Schema
from relarium.sql.read import read_table
from relarium.task import Task, visible_schema
from relarium_webapp.boards import BoardVersion
from relarium_webapp.datasets import find_schema
from relarium_webapp.site import Site

MOST_CATEGORIES = 100


def examples_json(site: Site, board: BoardVersion) -> bytes:
    """Each labelled row's `key`, `fold`, `label` and `features`."""
    task = board.task
    schema = find_schema(site, task.dataset)
    inputs = _inputs(schema, task)
    rows = read_table(
        guest_url(site.settings).set(database=task.dataset),
        schema.table(task.target.table),
        list(dict.fromkeys([*task.key_source, *inputs, task.target.column])),
    )
    folds = row_folds(task, rows, site.files.path(board.folds_sha256).read_bytes())
    labels = rows[task.target.column]
    key = pl.DataFrame(
        [
            values.cast(pl.String).alias(str(place))
            for place, values in enumerate(task_keys(task, rows))
        ]
    )
    examples = {
        "key": key.select(pl.concat_list(pl.all())).to_series(),
        "fold": folds,
        "label": class_names(labels) if task.classes else labels.cast(pl.Float64),
        "features": _features(rows, inputs),
    }
    pl.DataFrame(examples).filter(folds != NO_FOLD).write_json(out := io.BytesIO())
    return out.getvalue()


def _inputs(schema: Schema, task: Task) -> list[str]:
    """No identifier may be a feature, and a date may lie after the moment of prediction."""
    whole = schema.table(task.target.table)
    barred = {*whole.primary_key, *(name for key in whole.foreign_keys for name in key.columns)}
    return [
        column.name
        for column in visible_schema(schema, task).table(whole.name).columns
        if column.name not in barred and (column.kind.is_numeric or column.kind is Kind.TEXT)
    ]


def _features(rows: pl.DataFrame, inputs: list[str]) -> pl.Series:
    """Numbers and categories, with no NULL, and a constant so that there is always one."""
    features = {"(constant)": pl.repeat(1, len(rows), eager=True)}
    for name in inputs:
        values = rows[name]
        if values.dtype.is_numeric():
            features[name] = values.cast(pl.Float64).fill_null(0)
        elif values.n_unique() <= MOST_CATEGORIES:
            features[name] = values.fill_null("")
    return pl.DataFrame(features).to_struct()
