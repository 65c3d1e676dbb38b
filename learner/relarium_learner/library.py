"""`relarium train` and `features` as Python functions. Their arguments are the options."""

import time
from pathlib import Path
from typing import Any

import polars as pl

from relarium.errors import RelariumError
from relarium.folds import NO_FOLD
from relarium.local.frames import order, take
from relarium.local.saving import new_folder
from relarium.task import FOLD, PREDICTION
from relarium_learner.evaluation import Report, to_stderr
from relarium_learner.graph_folder import write_graph_folder
from relarium_learner.models import check_model
from relarium_learner.options import Options
from relarium_learner.run import Request, Run, default_model, run_request, save_run
from relarium_learner.sources import Origin, open_source

MOST_WRITTEN_FEATURES = 10_000


def train(
    dataset: str | None = None,
    *,
    model: str | None = None,
    options: Options | None = None,
    budget: float | None = None,
    steps: int | None = None,
    fold: int | None = None,
    save: str | Path | None = None,
    graph: str | Path | None = None,
    report: Report = to_stderr,
    **origin: Any,
) -> Run:
    """Train and score. `origin` takes the fields of `Origin`, such as `db` and `target`."""
    options = options or Options()
    request = Request(
        Origin.of(dataset, **origin),
        model or default_model(options, graph is not None),
        options,
        time.monotonic(),
        budget,
        steps,
        fold,
        None if graph is None else Path(graph),
        None if save is None else Path(save),
    )
    run = run_request(request, report)
    if request.save is not None:
        save_run(run, request.save, report)
    return run


def feature_table(
    dataset: str | None = None,
    *,
    most: int | None = None,
    report: Report = to_stderr,
    **origin: Any,
) -> pl.DataFrame:
    """For each row of the target's table: its key, its fold, its label and its features."""
    from relarium_learner.features.frame import feature_frame
    from relarium_learner.features.plan import Scheme

    if most is not None and not 1 <= most <= MOST_WRITTEN_FEATURES:
        raise RelariumError(f"Ask for 1 to {MOST_WRITTEN_FEATURES:,} features.")
    problem = open_source(Origin.of(dataset, **origin), report).problem()
    task, table = problem.task, feature_frame(problem.read_database(), most, Scheme.most_bags)
    folds = problem.targets[FOLD].replace(NO_FOLD, None)
    known = [
        *problem.targets[list(task.key)],
        folds,
        problem.targets[PREDICTION].alias(str(task.target)),
    ]
    return take(pl.DataFrame([*known, *table]), order(known[: len(task.key)]))


def write_graph(
    folder: str | Path,
    dataset: str | None = None,
    *,
    model: str | None = None,
    options: Options | None = None,
    report: Report = to_stderr,
    **origin: Any,
) -> None:
    """Write a task's graph, labels and folds, for `train(graph=folder)`."""
    options = options or Options()
    check_model(model := model or default_model(options, uses_graph_folder=True))
    with new_folder(Path(folder)) as draft:
        source = open_source(Origin.of(dataset, **origin), report)
        write_graph_folder(source, model, options, draft)
    report(f"Wrote the graph of {source.task.board} to {folder}.")
