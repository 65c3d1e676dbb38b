"""Binds a task to its data: the key, the classes, the folds and the version.

The *answers* of a task are a frame with one row for each labelled row of the target table: the
key columns, `fold`, and the true label under the name `prediction`.
"""

import hashlib
import io
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from relarium.errors import RelariumError
from relarium.hashing import shuffled
from relarium.keys import class_names, key_frame, parse_values, task_keys
from relarium.schema import Kind, Schema
from relarium.task import (
    FOLD,
    FOLD_COUNT,
    PREDICTION,
    Task,
    TaskDefinition,
    TaskKind,
    probability_column,
    visible_schema,
)

MOST_ROWS_FOR_ALL_FOLDS = 10_000
MOST_CLASSES = 1_000
MOST_NUMERIC_CLASSES = 10
NO_FOLD = -1

_VISIBILITY = (
    "A model may use every row of every table, less the hidden columns, and the labels of the "
    "other folds. Labels of the tested fold may reach it by no route. Views are never inputs."
)


def key_columns(schema: Schema, definition: TaskDefinition) -> tuple[str, ...]:
    """The primary key or, if there is none or it holds the target, all visible columns."""
    target = definition.target
    visible = visible_schema(schema, definition)
    if target.table not in visible.table_names:
        raise RelariumError(f"{target.table} holds the target, so it cannot be excluded.")
    primary_key = schema.table(target.table).primary_key
    if primary_key and target.column not in primary_key:
        return primary_key
    if columns := visible.table(target.table).column_names:
        return columns
    raise RelariumError(f"{target.table} has no visible column by which to name a row.")


def bind_task(
    dataset: str, definition: TaskDefinition, schema: Schema, rows: pl.DataFrame, data_hash: str
) -> tuple[Task, pl.DataFrame]:
    """The task and its answers. `rows` holds the target and the `key_columns`, in any order."""
    target = definition.target
    rows = rows.filter(rows[target.column].is_not_null())
    labels = rows[target.column]
    kind = _task_kind(definition, schema.table(target.table).column(target.column).kind, labels)
    classes: tuple[str, ...] = ()
    if kind is TaskKind.CLASSIFICATION:
        classes = tuple(class_names(labels.unique().sort()))
    else:
        labels = labels.cast(pl.Float64)

    source = key_columns(schema, definition)
    key = _public_names(source, {FOLD, PREDICTION, *map(probability_column, classes)})
    labelled = key_frame(rows, source, key).with_columns(labels.alias(PREDICTION))
    answers = _deal(labelled, key, stratified=bool(classes))
    if answers[FOLD].n_unique() < FOLD_COUNT:
        raise RelariumError(f"{target} needs at least {FOLD_COUNT} distinct labelled rows.")

    hidden = sorted(map(str, set(definition.hidden)))
    digest = hashlib.sha256("\0".join([data_hash, str(target), kind, *hidden]).encode())
    digest.update(answers[FOLD].to_numpy().tobytes())
    task = Task(
        name=definition.name,
        target=target,
        hidden=definition.hidden,
        dataset=dataset,
        kind=kind,
        version=digest.hexdigest()[:16],
        key=key,
        key_source=source,
        metric="accuracy" if classes else "rmse",
        classes=classes,
        labelled_rows=len(answers),
        tested_folds=tuple(range(FOLD_COUNT if len(answers) <= MOST_ROWS_FOR_ALL_FOLDS else 1)),
        visibility=_VISIBILITY,
    )
    return task, answers


def folds_csv(task: Task, answers: pl.DataFrame) -> bytes:
    """Each key once, with its fold."""
    return write_csv(answers[[*task.key, FOLD]].filter(_starts_a_key(answers, task.key)))


def write_csv(frame: pl.DataFrame) -> bytes:
    out = io.BytesIO()
    frame.write_csv(out, datetime_format="%Y-%m-%d %H:%M:%S%.f")
    return out.getvalue()


def row_folds(task: Task, rows: pl.DataFrame, folds: bytes) -> pl.Series:
    """The fold of each row of the target table by `folds.csv`, or `NO_FOLD` if it is unlabelled."""
    keys = task_keys(task, rows)
    text = pl.read_csv(folds, infer_schema=False)
    listed = pl.DataFrame(parse_values(text[name], dtype) for name, dtype in keys.schema.items())
    listed = listed.with_columns(text[FOLD].cast(pl.Int8))
    found = keys.join(listed, on=task.key, how="left", nulls_equal=True, maintain_order="left")
    return found[FOLD].fill_null(NO_FOLD).set(rows[task.target.column].is_null(), NO_FOLD)


def _task_kind(definition: TaskDefinition, stored: Kind, labels: pl.Series) -> TaskKind:
    target, distinct = definition.target, labels.n_unique()
    if not (stored.is_numeric or stored is Kind.TEXT):
        raise RelariumError(f"{target} holds {stored} values. A target holds numbers or text.")
    if distinct < 2:
        raise RelariumError(f"{target} has fewer than two distinct values: nothing to predict.")
    kind = definition.kind
    if kind is None:
        whole = stored.is_numeric and (labels.cast(pl.Float64) % 1 == 0).all()
        few = whole and distinct <= MOST_NUMERIC_CLASSES
        kind = TaskKind.CLASSIFICATION if stored is Kind.TEXT or few else TaskKind.REGRESSION
    if kind is TaskKind.REGRESSION and not stored.is_numeric:
        raise RelariumError(f"{target} holds text, so its task cannot be a regression.")
    if kind is TaskKind.CLASSIFICATION and distinct > MOST_CLASSES:
        raise RelariumError(
            f"{target} has {distinct:,} distinct values, and a task at most {MOST_CLASSES:,} "
            "classes. Choose another target."
        )
    return kind


def _public_names(source: Sequence[str], reserved: set[str]) -> tuple[str, ...]:
    # Polars would take these for patterns.
    reserved |= {name for name in source if re.fullmatch(r"\*|\^.*\$", name)}
    names = []
    for name in source:
        if name in reserved:
            while name in reserved or name in source:
                name = f"key_{name}"
        names.append(name)
    return tuple(names)


def _starts_a_key(ordered: pl.DataFrame, key: Sequence[str]) -> pl.Series:
    """Whether each row, of rows in the order of their keys, is the first with its key."""
    changes = (pl.col(name).ne_missing(pl.col(name).shift()) for name in key)
    return ordered.select(pl.any_horizontal(pl.int_range(pl.len()) == 0, *changes)).to_series()


def _deal(labelled: pl.DataFrame, key: Sequence[str], stratified: bool) -> pl.DataFrame:
    """Sort the keys, shuffle them, gather them by class, and deal them to the folds in turn."""
    labelled = labelled.sort([*key, PREDICTION])
    is_first = _starts_a_key(labelled, key)
    order = shuffled(int(is_first.sum()))
    if stratified:
        strata = labelled[PREDICTION].filter(is_first).rank("dense").to_numpy()
        order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(order), np.int8)
    folds[order] = np.arange(len(order)) % FOLD_COUNT
    return labelled.with_columns(pl.Series(FOLD, folds[is_first.cum_sum().to_numpy() - 1]))
