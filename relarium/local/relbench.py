"""A folder that RelBench 3 opens as a dataset, and the way back from its rows to a task's keys."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from relarium.errors import RelariumError
from relarium.keys import class_names
from relarium.local.copy import Copy
from relarium.local.frames import take
from relarium.local.reindexing import Rekeyed, rekey
from relarium.local.saving import new_folder
from relarium.local.splits import Inputs, TaskData, read_task
from relarium.local.targets import tested_rows, training_rows
from relarium.local.timeline import Moments, Timeline
from relarium.task import FOLD, FOLD_COUNT, PREDICTION, Task, probability_column

ENTITY, LABEL, TIME = "entity", "label", "row_time"
_TASK, _KEYS = "relarium-task.json", "relarium-keys.parquet"
_EPOCH = datetime(1970, 1, 1)
_YEARS = range(1700, 2200)
"""Within the reach of nanoseconds, in which RelBench counts."""

Stamper = Callable[[Moments], pl.Series]


def export(copy: Copy, task: Task | None, folder: Path) -> None:
    with new_folder(folder) as draft:
        data, stamp, last = None, None, _EPOCH + timedelta(days=1)
        if task is None:
            inputs = Inputs(copy.schema, {t: copy.table(t) for t in copy.schema.table_names})
        else:
            data = _in_order_of_time(read_task(copy, task))
            inputs = data.inputs
        tables, hubs = rekey(copy.schema, inputs.schema, inputs.frames)
        times, validated = {}, last
        if data is not None and (timeline := inputs.timeline):
            stamp = _stamper(timeline)
            times = {t.name: t.add(TIME, stamp(timeline.rows[name])) for name, t in tables.items()}
            # RelBench cuts the database here, and the tested rows must stay in it.
            last = stamp(np.concatenate(list(timeline.rows.values()))).sort()[-1]
            own = stamp(timeline.rows[data.task.target.table])
            validated = own.filter(data.targets[FOLD] == FOLD_COUNT - 2)[0]
        specs = {
            t.name: _write_table(t, times.get(t.name), draft) for t in (*tables.values(), *hubs)
        }
        manifest = {
            "name": copy.name,
            "val_timestamp": min(validated, last - timedelta(days=1)).isoformat(),
            "test_timestamp": last.isoformat(),
            "tables": specs,
        }
        _write_manifest(manifest, draft)
        if data is not None:
            _write_tasks(data, tables[data.task.target.table].name, stamp, draft)


def submission(folder: Path | str, outputs: Mapping[str, ArrayLike]) -> pl.DataFrame:
    """Predictions to score or submit, from each RelBench task's outputs on its test table.

    An output is a number for a regression, the probability of label 1 for two classes, and
    otherwise a row of probabilities.
    """
    folder = Path(folder).expanduser()
    if not (folder / _TASK).exists():
        raise RelariumError(f"{folder} is no RelBench export of a task.")
    task = Task.model_validate_json((folder / _TASK).read_bytes())
    names = list(map(_task_name, task.tested_folds))
    if set(outputs) != set(names):
        raise RelariumError(f"Give the outputs of exactly these tasks: {', '.join(names)}.")
    parts = []
    for name in names:
        keys = pl.read_parquet(folder / "tasks" / name / _KEYS, glob=False)
        values = np.asarray(outputs[name], np.float64)
        shape = (len(keys), len(task.classes)) if len(task.classes) > 2 else (len(keys),)
        if values.shape != shape:
            raise RelariumError(f"The output of {name} has the shape {values.shape}, not {shape}.")
        parts.append(keys.with_columns(_predicted(task, values)))
    return pl.concat(parts)


def _predicted(task: Task, values: Moments) -> list[pl.Series]:
    if not task.classes:
        return [pl.Series(PREDICTION, values)]
    shares = np.column_stack([1 - values, values]) if values.ndim == 1 else values
    return [
        pl.Series(PREDICTION, task.classes).gather(shares.argmax(1)),
        *(pl.Series(probability_column(c), shares[:, i]) for i, c in enumerate(task.classes)),
    ]


def _in_order_of_time(data: TaskData) -> TaskData:
    """RelBench's sampler cannot mask a date, so each one that any prediction must not see goes."""
    if (timeline := data.inputs.timeline) is None:
        return data
    own = timeline.rows[data.task.target.table]
    first = own[training_rows(data.targets).to_numpy()].min()
    orders = {table: np.argsort(moments, kind="stable") for table, moments in timeline.rows.items()}
    frames = {}
    for table in data.inputs.schema.tables:
        rows = data.inputs.frames[table.name]
        masked = timeline.without_later_dates(rows, np.maximum(timeline.rows[table.name], first))
        frames[table.name] = take(masked, orders[table.name])
    timeline = replace(timeline, rows={t: timeline.rows[t][by] for t, by in orders.items()})
    targets = take(data.targets, orders[data.task.target.table])
    return TaskData(data.task, Inputs(data.inputs.schema, frames, timeline), targets)


def _stamper(timeline: Timeline) -> Stamper:
    """RelBench takes only timestamps, and drops a row that has none."""
    known = np.unique(np.concatenate(list(timeline.rows.values())))
    known = known[np.isfinite(known)]
    are_years = bool(np.isin(known, _YEARS).all())

    def stamp(moments: Moments) -> pl.Series:
        moments = np.maximum(moments, known[0])
        if timeline.is_dated:
            stamps = moments.astype(np.int64).astype("datetime64[us]")
        elif are_years:
            stamps = (moments.astype(np.int64) - _EPOCH.year).astype("datetime64[Y]")
        else:
            stamps = np.searchsorted(known, moments).astype("datetime64[s]")
        return pl.Series(TIME, stamps.astype("datetime64[us]"))

    return stamp


def _write_table(table: Rekeyed, time: str | None, folder: Path) -> dict[str, Any]:
    (folder / "db").mkdir(exist_ok=True)
    pl.DataFrame(list(table.columns.values())).write_parquet(folder / f"db/{table.name}.parquet")
    return {"pkey": table.key, "time_col": time, "fkeys": table.parents}


def _write_tasks(data: TaskData, entity_table: str, stamp: Stamper | None, folder: Path) -> None:
    task, targets, timeline = data.task, data.targets, data.inputs.timeline
    labels, kind = targets[PREDICTION], "regression"
    if task.classes:
        codes = {name: code for code, name in enumerate(task.classes)}
        labels = class_names(labels).replace_strict(codes, default=None, return_dtype=pl.Int64)
        kind = "binary_classification" if len(codes) == 2 else "multiclass_classification"
    times = [stamp(timeline.rows[task.target.table])] if stamp and timeline else []
    rows = pl.DataFrame([*times, pl.Series(ENTITY, np.arange(len(targets))), labels.alias(LABEL)])
    for fold in task.tested_folds:
        # The fold before: in a temporal task, the slice that precedes the tested one.
        validated, tested = (fold - 1) % FOLD_COUNT, tested_rows(task, targets, fold)
        home = folder / "tasks" / _task_name(fold)
        manifest = {
            "name": _task_name(fold),
            "kind": "external",
            "task_type": kind,
            "entity_table": entity_table,
            "entity_col": ENTITY,
            "target_col": LABEL,
            "time_col": TIME if times else None,
        }
        _write_manifest(manifest, home)
        rows[training_rows(targets, fold, validated)].write_parquet(home / "train.parquet")
        rows.filter(targets[FOLD] == validated).write_parquet(home / "val.parquet")
        rows[tested].write_parquet(home / "test.parquet")
        targets[list(task.key)][tested].write_parquet(home / _KEYS)
    (folder / _TASK).write_text(task.model_dump_json(indent=2), "utf-8")


def _task_name(fold: int) -> str:
    return f"fold-{fold}"


def _write_manifest(manifest: Mapping[str, Any], folder: Path) -> None:
    """JSON is YAML, so the plain install needs no library for it."""
    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    (folder / "manifest.yaml").write_text(text, "utf-8")
