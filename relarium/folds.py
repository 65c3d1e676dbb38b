"""Binds a task to its data: the key, the classes, the folds and the version.

The *answers* of a task are a frame with one row for each labelled row of the target table: the
key columns, `fold`, and the true label under the name `prediction`.
"""

import hashlib
import io
import re
from collections.abc import Sequence

import polars as pl

from relarium.baseline import constant_score
from relarium.errors import RelariumError
from relarium.keys import class_names, key_frame, parse_values, task_keys
from relarium.schema import Column, Kind, Schema
from relarium.splits import grouped_folds, random_folds, temporal_folds
from relarium.task import (
    FOLD,
    FOLD_COUNT,
    PREDICTION,
    Split,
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
_TEMPORAL_VISIBILITY = (
    "A prediction may use only rows dated no later than its own, less the hidden columns. In those "
    "rows, later dates read as NULL, and labels are known only for strictly earlier rows outside "
    "the tested fold. An undated row takes the time of its latest dated parent, and is always "
    "visible if it has none. Where time is a year, a date counts as its year. "
    "Views are never inputs."
)


def key_columns(schema: Schema, definition: TaskDefinition) -> tuple[str, ...]:
    """The primary key or, if there is none or it holds the labels, all visible columns."""
    target = definition.target
    visible = visible_schema(schema, definition)
    if target.table not in visible.table_names:
        raise RelariumError(f"{target.table} holds the target, so it cannot be excluded.")
    primary_key = schema.table(target.table).primary_key
    copies = {p.column for f in definition.findings for p in f.hides if p.table == target.table}
    if primary_key and not {target.column, *copies} & set(primary_key):
        return primary_key
    if columns := visible.table(target.table).column_names:
        return columns
    raise RelariumError(f"{target.table} has no visible column by which to name a row.")


def needed_columns(schema: Schema, definition: TaskDefinition) -> list[str]:
    """Of the target's table, for `bind_task`."""
    target, by = definition.target, _split_column(definition)
    if by == target.column:
        raise RelariumError(f"{target} is the target, so the split cannot go by it.")
    key = key_columns(schema, definition)
    if definition.split is Split.TEMPORAL and by is not None:
        kind = schema.table(target.table).column(by).kind
        if not (kind.is_numeric or kind in (Kind.DATE, Kind.DATETIME)):
            raise RelariumError(f"{target.table}.{by} holds {kind}. A time is a date or a number.")
    if by is not None and by not in key and key != schema.table(target.table).primary_key:
        raise RelariumError(f"{target.table} has no primary key, so {by} cannot be excluded.")
    return list(dict.fromkeys([*key, target.column, *filter(None, [by])]))


def bind_task(
    dataset: str, definition: TaskDefinition, schema: Schema, rows: pl.DataFrame, data_hash: str
) -> tuple[Task, pl.DataFrame]:
    """The task and its answers. `rows` holds the `needed_columns`, in any order."""
    target, split, by = definition.target, definition.split, _split_column(definition)
    is_temporal = split is Split.TEMPORAL
    rows = rows.filter(rows[target.column].is_not_null())
    kind = task_kind(
        definition, schema.table(target.table).column(target.column), rows[target.column]
    )
    if is_temporal and by is not None:
        rows = rows.filter(rows[by].is_not_null())
    labels = rows[target.column]
    classes: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()
    if kind is TaskKind.CLASSIFICATION:
        ordered = labels.sort()
        classes = tuple(class_names(ordered.unique(maintain_order=True)))
        sizes = tuple(ordered.unique_counts())
    else:
        labels = labels.cast(pl.Float64)

    source = key_columns(schema, definition)
    key = _public_names(source, {FOLD, PREDICTION, *map(probability_column, classes)})
    labelled = key_frame(rows, source, key).with_columns(
        labels.alias(PREDICTION), (rows[by] if by else pl.lit(0, pl.Int8)).alias(FOLD)
    )
    answers = _deal(labelled, key, split, bool(classes)) if len(rows) else labelled
    if answers[FOLD].n_unique() < FOLD_COUNT:
        what = f"values of {by} among its labelled rows" if by else "labelled rows"
        raise RelariumError(f"{target} needs at least {FOLD_COUNT} distinct {what}.")
    tested = tuple(range(FOLD_COUNT if len(answers) <= MOST_ROWS_FOR_ALL_FOLDS else 1))
    tested = (FOLD_COUNT - 1,) if is_temporal else tested

    terms = [data_hash, str(target), kind, *sorted(map(str, set(definition.hidden)))]
    terms += [ascii([split.value, by, sorted(definition.times.items())])] * (by is not None)
    digest = hashlib.sha256("\0".join(terms).encode())
    digest.update(answers[FOLD].to_numpy().tobytes())
    task = Task(
        **{**dict(definition), "kind": kind},
        dataset=dataset,
        version=digest.hexdigest()[:16],
        key=key,
        key_source=source,
        metric="accuracy" if classes else "rmse",
        classes=classes,
        class_sizes=sizes,
        labelled_rows=len(answers),
        tested_folds=tested,
        visibility=_TEMPORAL_VISIBILITY if is_temporal else _VISIBILITY,
        baseline=constant_score(answers, tested, len(classes)),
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
    text.columns = [*task.key, FOLD]  # Polars leaves a quote in a header doubled.
    listed = pl.DataFrame([parse_values(text[name], dtype) for name, dtype in keys.schema.items()])
    listed = listed.with_columns(text[FOLD].cast(pl.Int8))
    found = keys.join(listed, on=task.key, how="left", nulls_equal=True, maintain_order="left")
    return found[FOLD].fill_null(NO_FOLD).set(rows[task.target.column].is_null(), NO_FOLD)


def _split_column(definition: TaskDefinition) -> str | None:
    return definition.times.get(definition.target.table, definition.group)


def task_kind(definition: TaskDefinition, column: Column, labels: pl.Series) -> TaskKind:
    target, stored, distinct = definition.target, column.kind, labels.n_unique()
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


def _deal(
    labelled: pl.DataFrame, key: Sequence[str], split: Split, has_classes: bool
) -> pl.DataFrame:
    """Under `fold`, the rows bring the value that the split goes by. They leave with their fold."""
    labelled = labelled.sort([*key, PREDICTION, FOLD])
    is_first = _starts_a_key(labelled, key)
    if split is Split.RANDOM:
        classes = labelled[PREDICTION].filter(is_first) if has_classes else None
        folds = random_folds(int(is_first.sum()), classes)
    else:
        deal = temporal_folds if split is Split.TEMPORAL else grouped_folds
        folds = deal(labelled[FOLD].filter(is_first))
    return labelled.with_columns(pl.Series(FOLD, folds[is_first.cum_sum().to_numpy() - 1]))
