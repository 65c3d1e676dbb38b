"""What both sides of the comparison are told and asked. It needs only the standard library."""

import json
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class Contest:
    url: str
    target_table: str
    target_column: str
    classes: int
    """0 for a regression."""
    columns: dict[str, dict[str, str]]
    """By visible table: the columns that both sides read, as `numerical` or `categorical`."""
    keys: list[str]
    """The visible foreign keys, as `CHILD:FK_PARENT_COLUMNS`."""
    times: dict[str, str]
    task: str
    """The task, as JSON."""
    folds: str
    fan_out: list[int]
    batch: int
    channels: int = 64
    heads: int = 4


class Side(Protocol):
    def load(self, contest: Contest) -> None:
        """From the live database to a graph that is ready for training."""

    def training(self, model: str) -> Iterator[int]:
        """Samples and takes a step, for ever, and gives the number of seeds of each."""

    def predicting(self) -> Iterator[int]:
        """The same, of `dbformer`'s predictions for all rows."""


def rate(work: Iterator[int], seconds: float, clock: Callable[[], float]) -> float:
    """Seeds a second, over at least one batch."""
    began, seeds = clock(), next(work)
    while clock() - began < seconds:
        seeds += next(work)
    return seeds / (clock() - began)


def serve(side: Side) -> None:
    """Answers each line of standard input, a JSON list of a command and its arguments."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    running: dict[str, Iterator[int]] = {}

    def load(fields: dict[str, Any]) -> float:
        running.clear()
        contest, began = Contest(**fields), time.perf_counter()
        side.load(contest)
        return time.perf_counter() - began

    def run(name: str, seconds: float) -> float:
        if name not in running:
            running.clear()
            running[name] = side.predicting() if name == "predict" else side.training(name)
            next(running[name])
        return rate(running[name], seconds, time.perf_counter)

    commands: dict[str, Callable[..., float]] = {"load": load, "run": run, "peak": _peak_megabytes}
    for line in sys.stdin:
        command, *arguments = json.loads(line)
        print(json.dumps(commands[command](*arguments)), file=answers, flush=True)


def _peak_megabytes() -> float:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # `getrusage` would count the parent's memory at the fork.
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1e3
