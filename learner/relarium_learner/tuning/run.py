"""One search, from what the user named to a score."""

import math
import time
from dataclasses import replace
from hashlib import sha256
from typing import Any

from relarium.errors import RelariumError
from relarium_learner.evaluation import Report, evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import CONSTANT, check_model
from relarium_learner.run import CLOSING_SECONDS, Run, narrowed
from relarium_learner.sources import Origin, open_source
from relarium_learner.tuning.cluster import check_address
from relarium_learner.tuning.request import Search
from relarium_learner.tuning.tracking import Tracker


def run_search(origin: Origin, search: Search, started: float, report: Report) -> Run:
    """Every name is checked, and every server reached, before torch is loaded."""
    check_model(search.model)
    if search.model == CONSTANT:
        raise RelariumError(f"{CONSTANT} has no settings to search. Choose another model.")
    if search.cluster.address is not None:
        check_address(search.cluster.address)
    source = open_source(origin, report)
    task, name = narrowed(source.task, search.fold), f"{search.model}-tuned"
    tracker = Tracker(search.tracking, search.folder, f"{task.board} {search.model}", report)
    report(f"{name} on {task.board}: {task.target}, {task.labelled_rows:,} labelled rows")
    from relarium_learner.tuning.search import tune_learner

    # With Ray and MLflow loaded, the interpreter also takes longer to exit.
    allowance = Allowance(started + search.budget - 2 * CLOSING_SECONDS, search.steps)
    problem = replace(source, task=task).problem()
    learner = tune_learner(problem, search, allowance, tracker, report)
    evaluation = evaluate(problem, learner, allowance, report)
    seconds = round(time.monotonic() - started, 1)
    details = {"seed": search.seed, "seconds": seconds, "folds": evaluation.folds}
    budget = search.budget if math.isfinite(search.budget) else None
    settings: dict[str, Any] = {"budget": budget, "steps": search.steps, "trials": search.trials}
    if origin.schema is not None:
        settings["schema_sha256"] = sha256(origin.schema.read_bytes()).hexdigest()
    return Run(task, name, evaluation, details, settings)


def check_tuned(run: Run) -> None:
    """A board must not show the usual settings, or the constant, as a tuned model."""
    if not run.evaluation.is_trained or not all(facts["trials"] for facts in run.evaluation.folds):
        raise RelariumError("Nothing was submitted: some fold had no time to tune. Raise --budget.")
