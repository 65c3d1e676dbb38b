"""Prints a run's score."""

import json
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from relarium.metrics import LABELS
from relarium.records import Entry

if TYPE_CHECKING:
    from relarium_learner.run import Run


def print_json(run: "Run", entry: Entry | None) -> None:
    verdict = run.evaluation.verdict
    result = {
        "dataset": run.task.dataset,
        "task": run.task.name,
        "version": run.task.version,
        "model": run.model,
        "metrics": verdict.metrics,
        "intervals": verdict.intervals,
        "scored_rows": verdict.scored_rows,
        "hidden": list(map(str, run.task.hidden)),
        "settings": run.settings,
        "details": run.details,
    }
    print(json.dumps(result | ({"entry": entry.model_dump(mode="json")} if entry else {})))


def print_table(run: "Run", entry: Entry | None) -> None:
    verdict, baseline = run.evaluation.verdict, run.task.baseline
    print(f"{run.model} on {run.task.board}, {verdict.scored_rows:,} rows scored")
    table = Table("Metric", "Score", "95% interval", box=box.SIMPLE_HEAD, show_edge=False)
    if baseline is not None:
        table.add_column("Constant")
    for name, value in verdict.metrics.items():
        cells = [LABELS[name], _figure(value), " to ".join(map(_figure, verdict.intervals[name]))]
        if baseline is not None and name in baseline.metrics:
            cells.append(_figure(baseline.metrics[name]))
        table.add_row(*cells)
    Console().print(table)
    if entry:
        print(f"Submitted as {entry.provenance}: {entry.url}")


def _figure(value: float) -> str:
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")
