"""The peers' scores on a task. What each predicted, or why it failed, is kept for the next run."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.accuracy import plan
from benchmarks.accuracy.export import export
from benchmarks.accuracy.isolation import TIMED_OUT, PeerError, run_peer, write_splits
from benchmarks.accuracy.standing import Result
from relarium.folds import write_csv
from relarium.scoring import score_predictions
from relarium_learner.constant import Constant
from relarium_learner.evaluation import evaluate, prediction_lines
from relarium_learner.learner import Allowance
from relarium_learner.problem import Problem

SECONDS = 100


def run_peers(problem: Problem, cache_folder: Path) -> Iterator[Result]:
    """The constant is first."""
    task = problem.task
    kept = cache_folder / task.dataset / task.version
    kept.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:

        @cache
        def exported() -> Path:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            export(problem.read_database(), folder, is_classification=bool(task.classes))
            write_splits([problem.split(fold) for fold in task.tested_folds], folder)
            return folder

        def result(peer: str) -> Result:
            predictions, failure = kept / f"{peer}.csv", kept / f"{peer}.failed"
            if not predictions.exists() and not failure.exists():
                try:
                    _keep(_predict(problem, peer, exported()), predictions)
                except PeerError as error:
                    _keep(str(error).encode(), failure)
            if failure.exists():
                return Result(peer, None, failure=failure.read_text())
            verdict = score_predictions(task, problem.answers, predictions.read_bytes())
            return Result.of(peer, task.metric, verdict)

        constant = evaluate(problem, Constant(), Allowance(), lambda _: None)
        yield Result.of(plan.CONSTANT, task.metric, constant.verdict)
        yield result(plan.SINGLE)
        yield result(plan.FEATURETOOLS)
        # Each variant that follows a failure does less, and each that follows a success does more.
        yield (fastprop := result(plan.FASTPROP))
        if fastprop.failure == TIMED_OUT:
            yield (fastprop := result(plan.FASTPROP + plan.NO_SIBLINGS))
        if fastprop.verdict is not None:
            yield result(fastprop.name + plan.CAT10)


def _predict(problem: Problem, peer: str, folder: Path) -> bytes:
    described = plan.Plan.read(folder)
    if plan.NO_SIBLINGS in peer and all(link.child != described.target for link in described.links):
        raise PeerError(f"{TIMED_OUT}, with no join to drop")
    task, values, lines = problem.task, run_peer("predict", peer, folder, SECONDS), []
    for split in map(problem.split, task.tested_folds):
        keys = problem.targets[list(task.key)][split.tested_rows]
        lines.append(prediction_lines(task, keys, split.classes, values[f"fold{split.fold}"]))
    return write_csv(pl.concat(lines))


def _keep(content: bytes, path: Path) -> None:
    """A run that is interrupted leaves no half of a file."""
    draft = path.with_suffix(".draft")
    draft.write_bytes(content)
    draft.replace(path)
