"""Prints a run's score, where its predictions went wrong, and what mattered."""

import io
import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Column, Table

from relarium.diagnosis import Confusion, Residuals
from relarium.explanation import Share
from relarium.legible import percent
from relarium.metrics import LABELS
from relarium.records import Entry

if TYPE_CHECKING:
    from relarium_learner.run import Run

LONGEST_CLASS = 24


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every encoding has an arrow.
        sys.stdout.reconfigure(errors="replace")
    print(f"{run.model} on {run.task.board}, {verdict.scored_rows:,} rows scored")
    table = Table("Metric", "Score", "95% interval", box=box.SIMPLE_HEAD, show_edge=False)
    if baseline is not None:
        table.add_column("Constant")
    for name, value in verdict.metrics.items():
        cells = [LABELS[name], _figure(value), " to ".join(map(_figure, verdict.intervals[name]))]
        if baseline is not None and name in baseline.metrics:
            cells.append(_figure(baseline.metrics[name]))
        table.add_row(*cells)
    # Names come from the user's database, so nothing in them is markup.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(table)
    if verdict.diagnosis.confusion:
        _print_whole(console, _confusion(verdict.diagnosis.confusion))
    if verdict.diagnosis.residuals:
        _print_whole(console, _residuals(verdict.diagnosis.residuals))
    if explanation := run.evaluation.explanation:
        console.print("\nWhat mattered")
        for place, (kind, shares) in enumerate(explanation.lists.items()):
            console.line(min(place, 1))
            console.print(_shares(kind, shares))
    if entry:
        print(f"Submitted as {entry.provenance}: {entry.url}")


def _print_whole(console: Console, table: Table) -> None:
    """Rich would cut digits off to fit a narrow terminal."""
    unbounded = console.options.update_width(sys.maxsize)
    table.width = console.measure(table, options=unbounded).maximum
    console.line()
    console.print(table, crop=False)


def _numbers(title: str, corner: str, headings: Iterable[str]) -> Table:
    columns = (Column(heading, justify="right") for heading in headings)
    return Table(
        corner,
        *columns,
        title=title,
        title_justify="left",
        title_style="none",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
    )


def _confusion(matrix: Confusion) -> Table:
    names, headings = matrix.labels(LONGEST_CLASS)
    table = _numbers("Rows by predicted class", "Actual", [*headings, "Recall"])
    for name, counts, recall in zip(names, matrix.counts, matrix.recalls, strict=True):
        table.add_row(name, *map(str, counts), "" if recall is None else percent(recall))
    return table


def _residuals(residuals: Residuals) -> Table:
    table = _numbers(
        "Residuals (actual - predicted)", "Predicted", ["Rows", "10%", "Median", "90%"]
    )
    for band in residuals.bands:
        ends = dict.fromkeys(map(_figure, (band.low, band.high)))
        table.add_row(" to ".join(ends), percent(band.share), *map(_figure, band.quantiles))
    return table


def _shares(kind: str, shares: Iterable[Share]) -> Table:
    columns = Column("Share", justify="right", no_wrap=True), Column(kind, overflow="fold")
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for one in shares:
        table.add_row(percent(one.share), one.name)
    return table


def _figure(value: float) -> str:
    if value and not 1e-6 <= abs(value) < 1e12:
        return f"{value:.4g}"
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")
