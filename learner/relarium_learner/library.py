"""`relarium train` as Python functions. Their arguments are its options."""

import time
from pathlib import Path
from typing import Any

from relarium.local.saving import new_folder
from relarium_learner.evaluation import Report, to_stderr
from relarium_learner.graph_folder import write_graph_folder
from relarium_learner.models import check_model
from relarium_learner.options import Options
from relarium_learner.run import DEFAULT_MODEL, Request, Run, run_request, save_run
from relarium_learner.sources import Origin, open_source


def train(
    dataset: str | None = None,
    *,
    model: str = DEFAULT_MODEL,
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
    request = Request(
        Origin.of(dataset, **origin),
        model,
        options or Options(),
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


def write_graph(
    folder: str | Path,
    dataset: str | None = None,
    *,
    model: str = DEFAULT_MODEL,
    options: Options | None = None,
    report: Report = to_stderr,
    **origin: Any,
) -> None:
    """Write a task's graph, labels and folds, for `train(graph=folder)`."""
    check_model(model)
    with new_folder(Path(folder)) as draft:
        source = open_source(Origin.of(dataset, **origin), report)
        write_graph_folder(source, model, options or Options(), draft)
    report(f"Wrote the graph of {source.task.board} to {folder}.")
