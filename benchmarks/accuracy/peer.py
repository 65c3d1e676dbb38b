"""One job of one peer, on an exported database. It runs in the peers' own environment."""

import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from benchmarks.accuracy import plan as names
from benchmarks.accuracy.peer_getml import FastProp, Settings, start_engine
from benchmarks.accuracy.plan import NUMBER, TIME, TREE_INPUTS, Plan
from benchmarks.accuracy.timing import fastest

Frames = dict[str, pd.DataFrame]
Features = Callable[[NDArray[Any], NDArray[Any]], pd.DataFrame]
"""From the training rows and their labels to the features of every target row."""

TREES = 200
BOOSTING = {"learning_rate": 0.05, "num_leaves": 15, "feature_fraction": 0.5, "verbosity": -1}
ROWS_OF_A_LEAF = 20
"""LightGBM's default. It is lowered on a task so small that no tree could split."""


def prepare(peer: str, plan: Plan, frames: Frames) -> Features:
    if peer.startswith(names.FASTPROP):
        fastprop = _fastprop(peer, plan, frames, threads=1)
        return lambda rows, labels: fastprop.fetch(fastprop.builder(rows, labels)())
    own = _dates_as_numbers(frames[plan.target]).filter(regex=TREE_INPUTS)
    if peer == names.SINGLE:
        return lambda *_: own
    from benchmarks.accuracy.peer_featuretools import synthesise

    matrix = synthesise(plan, frames)
    matrix = matrix.join(own.drop(columns=list(matrix), errors="ignore"))
    return lambda *_: matrix


def _fastprop(peer: str, plan: Plan, frames: Frames, threads: int) -> FastProp:
    settings = Settings(threads, 10 * (names.CAT10 in peer), names.NO_SIBLINGS not in peer)
    return FastProp(plan, {t: _dates_as_numbers(frame) for t, frame in frames.items()}, settings)


def _dates_as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Trees take no date, and getML only compares one with another."""
    day, start = pd.Timedelta(days=1), pd.Timestamp(0)
    dates = frame.filter(regex=f"^{TIME}")
    return frame.assign(**{f"{NUMBER}_{c}": (dates[c] - start) / day for c in dates})


def boost(
    features: pd.DataFrame, rows: NDArray[Any], labels: NDArray[Any], tested: NDArray[Any]
) -> NDArray[np.float64]:
    """The probability of each class for integer labels, and otherwise one column of numbers."""
    classes = int(labels.max()) + 1 if labels.dtype.kind == "i" else 0
    if not features.shape[1] or classes == 1:
        prior = np.bincount(labels) / len(labels) if classes else [labels.mean()]
        return np.tile(prior, (len(tested), 1))
    matrix, categories = np.empty(features.shape), []
    for place, (_, column) in enumerate(features.items()):
        is_named = column.dtype == object or (column.dtype == "category" and not column.cat.ordered)
        if is_named:
            categories.append(place)
        codes = pd.Series(pd.factorize(column)[0]).replace(-1, np.nan) if is_named else column
        matrix[:, place] = codes.astype(float)
    goal = {"objective": "multiclass", "num_class": classes}
    settings = {
        **BOOSTING,
        **(goal if classes > 2 else {"objective": "binary" if classes else "regression"}),
        "min_data_in_leaf": min(ROWS_OF_A_LEAF, max(2, len(rows) // 5)),
        "num_threads": 1,
    }
    training = lightgbm.Dataset(matrix[rows], labels, categorical_feature=categories)
    values = np.asarray(lightgbm.train(settings, training, TREES).predict(matrix[tested]))
    return np.column_stack([1 - values, values] if classes == 2 else [values])


def predict(peer: str, plan: Plan, frames: Frames, splits: Any) -> dict[str, Any]:
    features, found = prepare(peer, plan, frames), {}
    for fold in splits["folds"]:
        rows, labels, tested = (splits[f"{part}{fold}"] for part in ("rows", "labels", "tested"))
        found[f"fold{fold}"] = boost(features(rows, labels), rows, labels, tested)
    return found


def clock(peer: str, plan: Plan, frames: Frames, splits: Any) -> dict[str, Any]:
    """getML is not charged for sending the tables to its engine, nor for fetching the result."""
    if peer == names.FEATURETOOLS:
        from benchmarks.accuracy.peer_featuretools import synthesise

        return asdict(fastest(partial(synthesise, plan, frames)))
    fold, fastprop = splits["folds"][0], _fastprop(peer, plan, frames, os.cpu_count() or 1)
    build = fastprop.builder(splits[f"rows{fold}"], splits[f"labels{fold}"])
    return asdict(fastest(build, fastprop.fetch))


def main(job: str, peer: str, folder: Path) -> None:
    warnings.simplefilter("ignore")
    if peer.startswith(names.FASTPROP):
        start_engine(folder / "getml")
    plan = Plan.read(folder)
    frames = {table: pd.read_parquet(folder / f"{table}.parquet") for table in plan.tables}
    work = {"predict": predict, "clock": clock}[job]
    result = work(peer, plan, frames, np.load(folder / names.SPLITS_FILE))
    np.savez(folder / names.RESULT_FILE, **result)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
