"""The first part: `relarium train` against the best peer of each task."""

import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.accuracy.contenders import run_peers
from benchmarks.accuracy.corpus import Group, carried
from benchmarks.accuracy.markdown import print_markdown
from benchmarks.accuracy.standing import Comparison, Result, best, compare, summarise
from relarium.errors import RelariumError
from relarium.metrics import error_of
from relarium.scoring import Verdict, score_predictions
from relarium.task import PREDICTION, Task
from relarium_learner.problem import Problem

HEADER = (
    *("Task", "Rows", "Metric", "Best peer", "Its score", "Ours"),
    *("Error ratio", "Verdict", "Seconds"),
)


@dataclass(frozen=True)
class Field:
    """A task and its peers."""

    task: Task
    group: Group
    peers: tuple[Result, ...]
    label_mean: float
    """What NRMSE divides by. It is 1 for a task of classes."""

    @property
    def shown_metric(self) -> str:
        return "accuracy" if self.task.classes else "NRMSE"

    def shown(self, error: float) -> str:
        return f"{1 - error if self.task.classes else error / self.label_mean:.4f}"


@dataclass(frozen=True)
class Line:
    field: Field
    ours: Verdict
    seconds: float

    @property
    def error(self) -> float:
        return error_of(self.field.task.metric, self.ours.metrics[self.field.task.metric])

    @property
    def comparison(self) -> Comparison:
        task = self.field.task
        return compare(task.metric, task.labelled_rows, self.ours, self.field.peers)

    def cells(self) -> list[str]:
        """A ratio that is left out of the mean is in brackets."""
        field, comparison, (peer, error) = self.field, self.comparison, best(self.field.peers)
        ratio = f"{comparison.ratio:.2f}"
        return [
            field.task.dataset + " (held out)" * (field.group is Group.HELD_OUT),
            f"{field.task.labelled_rows:,}",
            field.shown_metric,
            peer.name,
            field.shown(error),
            field.shown(self.error),
            ratio if comparison.counts else f"({ratio})",
            comparison.standing,
            f"{self.seconds:.0f}",
        ]


def gather_field(problem: Problem, group: Group, cache: Path) -> Field:
    task = problem.task
    mean = 1.0 if task.classes else float(problem.answers[PREDICTION].to_numpy().mean())
    facts = [Result(c.peer, error_of(c.metric, c.value) * mean) for c in carried(task.dataset)]
    return Field(task, group, (*run_peers(problem, cache), *facts), mean)


def train(problem: Problem, field: Field, model: str, budget: float) -> Line:
    """The real command. Its file is scored here, as the peers' are."""
    with TemporaryDirectory() as folder:
        out = Path(folder) / "predictions.csv"
        options = [f"--model={model}", f"--budget={budget}", "--json", f"--out={out}"]
        command = [sys.executable, "-m", "relarium", "train", field.task.dataset, *options]
        began = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - began
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise RelariumError(f"relarium train {field.task.dataset} failed: {last}")
        verdict = score_predictions(field.task, problem.answers, out.read_bytes())
    return Line(field, verdict, seconds)


def summaries(lines: Sequence[Line]) -> dict[str, dict[str, float]]:
    groups = {"all": list(lines)}
    groups |= {g.value: [line for line in lines if line.field.group is g] for g in Group}
    return {name: summarise([one.comparison for one in of]) for name, of in groups.items() if of}


def print_scores(lines: Sequence[Line]) -> None:
    print_markdown(HEADER, (line.cells() for line in lines))
    found = summaries(lines)
    print_markdown(
        ("Summary", *found),
        (
            [
                name.replace("_", " "),
                *(f"{f[name]:.3g}" if name in f else "" for f in found.values()),
            ]
            for name in found["all"]
        ),
    )


def print_peers(fields: Iterable[Field]) -> None:
    print_markdown(
        ("Task", "Metric", "Peer", "Score"),
        (
            [
                field.task.dataset,
                field.shown_metric,
                peer.name + " (best)" * (peer is best(field.peers)[0]),
                peer.failure if peer.error is None else field.shown(peer.error),
            ]
            for field in fields
            for peer in field.peers
        ),
    )


def figures_and_ratios(lines: Sequence[Line]) -> tuple[dict[str, float], dict[str, float]]:
    figures, ratios = {}, {}
    for line in lines:
        name = line.field.task.dataset
        figures[f"{name}_error"] = line.error
        figures[f"{name}_peer_error"] = best(line.field.peers)[1]
        figures[f"{name}_seconds"] = line.seconds
    for group, found in summaries(lines).items():
        name = group.replace(" ", "_")
        figures |= {f"{name}_{figure}": value for figure, value in found.items()}
        if "mean_ratio" in found:
            ratios[f"error_{name}"] = 1 / found["mean_ratio"]
            ratios[f"median_error_{name}"] = 1 / found["median_ratio"]
    return figures, ratios
