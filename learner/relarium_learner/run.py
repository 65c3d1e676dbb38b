"""One run of one model on one of a site's tasks."""

import math
import os
import platform
import time
from dataclasses import dataclass
from typing import Any

from relarium.client import Client
from relarium.records import Entry
from relarium.task import Task
from relarium_learner.evaluation import Evaluation, Report, evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import check_model, prepare
from relarium_learner.options import Options
from relarium_learner.site import fetch_source

CLOSING_SECONDS = 3.0
"""Kept back from the budget for the interpreter's start and exit, scoring and submitting."""


@dataclass(frozen=True)
class Request:
    dataset: str
    task: str
    model: str
    options: Options
    steps: int | None
    fold: int | None
    started: float
    """By `time.monotonic`."""
    budget: float


@dataclass(frozen=True)
class Run:
    task: Task
    model: str
    evaluation: Evaluation
    details: dict[str, Any]
    """The seed, the seconds, and the facts of each fold."""
    settings: dict[str, Any]


def run_request(client: Client, request: Request, report: Report) -> Run:
    """Every name is checked, and the site and its database reached, before a model loads torch."""
    check_model(request.model)
    task = client.task(request.dataset, request.task)
    if request.fold is not None:
        task = task.model_copy(update={"tested_folds": (request.fold,)})
    source = fetch_source(client, task)
    report(f"{request.model} on {task.board}: {task.target}, {task.labelled_rows:,} labelled rows")
    allowance = Allowance(request.started + request.budget - CLOSING_SECONDS, request.steps)
    problem, learner = prepare(request.model, source, request.options)
    evaluation = evaluate(problem, learner, allowance, report)
    seconds = round(time.monotonic() - request.started, 1)
    details = {"seed": request.options.seed, "seconds": seconds, "folds": evaluation.folds}
    budget = request.budget if math.isfinite(request.budget) else None
    settings = {"budget": budget, "steps": request.steps}
    return Run(task, request.model, evaluation, details, settings)


def submit_run(client: Client, run: Run) -> Entry:
    return client.submit(
        run.task,
        run.evaluation.csv,
        model=run.model,
        seed=run.details["seed"],
        seconds=run.details["seconds"],
        hardware=_hardware(run.evaluation),
        settings=run.settings,
        details={"folds": run.evaluation.folds},
    )


def _hardware(evaluation: Evaluation) -> str:
    processor = f"{platform.machine()} CPU, {os.cpu_count()} cores"
    if not any(facts.get("device") == "cuda" for facts in evaluation.folds):
        return processor
    import torch  # A model that used the GPU has loaded it already.

    return f"{torch.cuda.get_device_name()}, {processor}"
