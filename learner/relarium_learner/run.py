"""One run of one model on one task."""

import math
import os
import platform
import time
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from relarium.client import Client
from relarium.errors import RelariumError
from relarium.local.saving import new_folder
from relarium.records import Entry
from relarium.schema import Schema
from relarium.task import FOLD_COUNT, Task
from relarium_learner.evaluation import Evaluation, Report, evaluate
from relarium_learner.graph_folder import GraphManifest, prepare_from_folder
from relarium_learner.learner import Allowance, Learner
from relarium_learner.models import AUTO, CONSTANT, ON_FEATURES, check_model, prepare
from relarium_learner.options import Loading, Options
from relarium_learner.problem import Problem
from relarium_learner.sampling.reach import Reach
from relarium_learner.sources import Origin, open_source

if TYPE_CHECKING:
    from relarium_learner.serving.model import TrainedModel

DEFAULT_BUDGET = 120
CLOSING_SECONDS = 3.0
"""Kept back from the budget for the interpreter's start and exit, scoring and submitting."""
SCORED_CELLS_A_SECOND = 700_000


@dataclass(frozen=True)
class Request:
    origin: Origin
    model: str
    options: Options
    started: float
    """By `time.monotonic`."""
    budget: float | None = None
    steps: int | None = None
    fold: int | None = None
    graph: Path | None = None
    """A folder to train from, in place of the origin."""
    save: Path | None = None
    """Where `save_run` is to put the model. With this, the run also fits every label."""

    @property
    def seconds(self) -> float:
        if self.budget is None:
            return DEFAULT_BUDGET if self.steps is None else math.inf
        return self.budget


@dataclass(frozen=True)
class Run:
    task: Task
    model: str
    evaluation: Evaluation
    details: dict[str, Any]
    """The seed, the seconds, the facts of each fold, and what mattered."""
    settings: dict[str, Any]
    trained: "TrainedModel | None" = None

    @property
    def metrics(self) -> dict[str, float]:
        return self.evaluation.verdict.metrics


def default_model(options: Options, uses_graph_folder: bool) -> str:
    """Only a graph network can do without the rows in memory."""
    return "dbformer" if uses_graph_folder or options.loading is not Loading.MEMORY else AUTO


def run_request(request: Request, report: Report) -> Run:
    """Every name is checked, and the database reached, before a model loads torch."""
    _check(request)
    schema, problem, learner = _prepare(request, report)
    settings = _settings(request)
    task = problem.task
    cells = task.labelled_rows * len(task.tested_folds) / FOLD_COUNT * (len(task.classes) + 1)
    closing = CLOSING_SECONDS + cells / SCORED_CELLS_A_SECOND
    allowance = Allowance(request.started + request.seconds - closing, request.steps)
    # The last fit gets as much time as a fold.
    folds = len(problem.task.tested_folds)
    kept = 0.0
    if request.save is not None and math.isfinite(allowance.deadline):
        kept = max(allowance.seconds_left, 0) / (folds + 1)
    evaluation = evaluate(
        problem, learner, replace(allowance, deadline=allowance.deadline - kept), report
    )
    trained = None
    if request.save is not None:
        from relarium_learner.serving.model import TrainedModel

        report(f"Fitting all {problem.task.labelled_rows:,} labels")
        trained = TrainedModel.fit(request.model, schema, problem, learner, allowance)
    seconds = round(time.monotonic() - request.started, 1)
    details = {"seed": request.options.seed, "seconds": seconds, **evaluation.details}
    return Run(problem.task, request.model, evaluation, details, settings, trained)


def _check(request: Request) -> None:
    check_model(request.model)
    if not request.seconds > 0:
        raise RelariumError("--budget takes a number of seconds.")
    if request.fold not in (None, *range(FOLD_COUNT)) or (
        request.steps is not None and request.steps < 1
    ):
        raise RelariumError(f"A fold is 0 to {FOLD_COUNT - 1}, and steps are at least 1.")
    plain = Options(request.options.seed, loading=request.options.loading)
    if request.model in ON_FEATURES and request.model != AUTO and request.options != plain:
        raise RelariumError(
            f"{request.model} has no graph network. Drop --channels, --sampling, --fan-out, --link "
            "and --pretrain."
        )
    is_direct = request.origin == Origin() and request.options.loading is Loading.MEMORY
    if request.graph is not None and not is_direct:
        raise RelariumError(
            "A graph holds its task and its rows. With --graph, drop DATASET, --db, --schema, "
            "--loading and the options that define a task."
        )
    if request.save is not None:
        if request.model == CONSTANT:
            raise RelariumError(f"{CONSTANT} has nothing to save. Choose another model.")
        existed = request.save.exists()
        with new_folder(request.save):  # So a folder that is full or locked wastes no training.
            pass
        if not existed:
            request.save.rmdir()


def narrowed(task: Task, fold: int | None) -> Task:
    """The task with that fold alone tested, if one is given."""
    if fold == 0 and task.times:
        raise RelariumError("Nothing comes before a temporal task's fold 0. Choose 1 to 4.")
    if fold is None or task.tested_folds == (fold,):
        return task
    return task.model_copy(update={"tested_folds": (fold,), "baseline": None})


def _prepare(request: Request, report: Report) -> tuple[Schema, Problem, Learner]:
    model, options = request.model, request.options

    def announced(task: Task) -> Task:
        task = narrowed(task, request.fold)
        rows = f"{task.labelled_rows:,} labelled rows"
        report(f"{model} on {task.board}: {task.kind} of {task.target}, {rows}")
        return task

    if request.graph is not None:
        manifest = GraphManifest.read(request.graph)
        if manifest.task.times and request.fold not in (None, *manifest.task.tested_folds):
            raise RelariumError(
                f"{request.graph} was encoded with what came after the start of fold "
                f"{request.fold}. Drop --fold, or train from the database."
            )
        manifest = manifest.model_copy(update={"task": announced(manifest.task)})
        return manifest.database, *prepare_from_folder(request.graph, manifest, model, options)
    source = open_source(request.origin, report, options.loading)
    return source.schema, *prepare(model, replace(source, task=announced(source.task)), options)


def _settings(request: Request) -> dict[str, Any]:
    options, reach, schema = request.options, request.options.reach, request.origin.schema
    settings: dict[str, Any] = {
        "budget": request.seconds if math.isfinite(request.seconds) else None,
        "steps": request.steps,
    }
    if request.model == CONSTANT:
        return settings
    if schema is not None:
        settings["schema_sha256"] = sha256(schema.read_bytes()).hexdigest()
    if request.model in ON_FEATURES and options == Options(options.seed):
        return settings
    settings |= {
        "channels": options.size.channels,
        "sampling": (reach.method if isinstance(reach, Reach) else reach).value,
        "loading": options.loading.value,
        "pretrain": options.pretraining_steps,
    }
    if isinstance(reach, Reach):
        settings |= {"fan_out": reach.limits, "links": dict(reach.by_link)}
    return settings


def save_run(run: Run, folder: Path, report: Report) -> None:
    if run.trained is None:
        raise RelariumError(f"Nothing was saved: {run.model} had no time to train. Raise --budget.")
    with new_folder(folder) as draft:
        run.trained.save(draft)
    is_constant = run.trained.card.is_constant
    caveat = " It never beat the constant, so it predicts the same for every row." * is_constant
    report(f"Saved the model in {folder}.{caveat}")


def submit_run(client: Client, run: Run) -> Entry:
    return client.submit(
        run.task,
        run.evaluation.csv,
        model=run.model,
        seed=run.details["seed"],
        seconds=run.details["seconds"],
        hardware=_hardware(run.evaluation),
        settings=run.settings,
        details=run.evaluation.entry_details,
    )


def _hardware(evaluation: Evaluation) -> str:
    processor = f"{platform.machine()} CPU, {os.cpu_count()} cores"
    if not any(facts.get("device") == "cuda" for facts in evaluation.folds):
        return processor
    import torch  # A model that used the GPU has loaded it already.

    return f"{torch.cuda.get_device_name()}, {processor}"
