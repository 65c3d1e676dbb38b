"""Takes a learner through a task's tested folds, and scores the file that it would submit."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.explanation import EXPLANATION, Explanation
from relarium.folds import write_csv
from relarium.legible import legible
from relarium.records import LARGEST_DETAILS
from relarium.scoring import Verdict, score_predictions
from relarium.task import PREDICTION, Task, probability_column
from relarium_learner.explanation import explain
from relarium_learner.learner import Allowance, Forecast, Learner
from relarium_learner.problem import Problem

Report = Callable[[str], None]
"""Takes a line of progress."""


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Evaluation:
    csv: bytes
    verdict: Verdict
    folds: tuple[dict[str, Any], ...]
    """The facts of each fold's forecast."""
    explanation: Explanation | None = None

    @property
    def details(self) -> dict[str, Any]:
        told = {EXPLANATION: self.explanation.model_dump(mode="json")} if self.explanation else {}
        return {"folds": self.folds, **told}

    @property
    def entry_details(self) -> dict[str, Any]:
        """As much of `details` as a site takes. The bulkiest facts and the least shares go."""
        details = self.details
        lists = details.get(EXPLANATION, {})
        while _size(lists) > LARGEST_DETAILS // 2:
            max(lists.values(), key=_size).pop()
        folds = details["folds"] = [dict(facts) for facts in self.folds]
        while _size(details) > LARGEST_DETAILS:
            _, bulkiest = max((_size(fact), fact[0]) for facts in folds for fact in facts.items())
            for facts in folds:
                facts.pop(bulkiest, None)
        return details

    @property
    def is_trained(self) -> bool:
        """False if some fold had no time to train, and got the constant."""
        return not any(facts.get("steps") == 0 for facts in self.folds)


def _size(value: Any) -> int:
    """Escapes count in full, since the details travel in a URL, which has a limit too."""
    return len(json.dumps(value, default=str))


def evaluate(
    problem: Problem, learner: Learner, allowance: Allowance, report: Report
) -> Evaluation:
    """Time that one fold leaves unused goes to the folds after it."""
    task = problem.task
    lines, facts, influences = [], [], []
    for done, fold in enumerate(task.tested_folds):
        split = problem.split(fold)
        forecast = learner.forecast(split, allowance.share(len(task.tested_folds) - done))
        keys = problem.targets[list(task.key)][split.tested_rows]
        lines.append(prediction_lines(task, keys, split.classes, forecast.values))
        facts.append({"fold": fold, **forecast.facts})
        influences.append(forecast.influences)
        report(f"Fold {fold}: {legible(_describe(forecast))}")
    csv = write_csv(pl.concat(lines))
    verdict = score_predictions(task, problem.answers, csv)
    return Evaluation(csv, verdict, tuple(facts), explain(influences))


def prediction_lines(
    task: Task, keys: pl.DataFrame, classes: Sequence[str], values: NDArray[np.float64]
) -> pl.DataFrame:
    """A submission's columns. `values` are as `Forecast.values`, for those `classes`."""
    if not task.classes:
        return keys.with_columns(pl.Series(PREDICTION, values[:, 0]))
    seen, never = dict(zip(classes, values.T, strict=True)), np.zeros(len(keys))
    return keys.with_columns(
        pl.Series(PREDICTION, classes).gather(values.argmax(1)),
        *(pl.Series(probability_column(name), seen.get(name, never)) for name in task.classes),
    )


def _describe(forecast: Forecast) -> str:
    if forecast.facts.get("steps") == 0:
        return "no time was left to train, so it gets the constant. Raise --budget."
    facts = (f"{name.replace('_', ' ')} {value}" for name, value in forecast.facts.items())
    return ", ".join(facts) or "done"
