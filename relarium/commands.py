"""The commands of the plain install."""

from pathlib import Path
from typing import Annotated

import typer

from relarium.client import Client
from relarium.metrics import LABELS
from relarium.records import Entry, Score


def submit(
    dataset: Annotated[str, typer.Argument(help="A dataset of the site.")],
    file: Annotated[Path, typer.Argument(help="Predictions: CSV, gzipped CSV or Parquet.")],
    model: Annotated[str, typer.Option(help="The model's name on the board.")],
    task: Annotated[str, typer.Option(help="One of the dataset's tasks.")] = "main",
    version: Annotated[str | None, typer.Option(help="Refuse if the task is at another.")] = None,
    seed: Annotated[int | None, typer.Option(help="The run's seed.")] = None,
    link: Annotated[list[str] | None, typer.Option(help="Code or a paper. May repeat.")] = None,
    seconds: Annotated[float | None, typer.Option(help="How long the run took.")] = None,
    hardware: Annotated[str | None, typer.Option(help="What it ran on.")] = None,
    settings: Annotated[str | None, typer.Option(help="Its settings, as a JSON object.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Send predictions to a board, and print their scores."""
    with Client() as client:
        entry = client.submit(
            dataset,
            file,
            model=model,
            task=task,
            version=version,
            seed=seed,
            links=link or (),
            seconds=seconds,
            hardware=hardware,
            settings=settings,
        )
    print(entry.model_dump_json() if as_json else _as_text(entry))


def withdraw(entry: Annotated[int, typer.Argument(help="The entry's number.")]) -> None:
    """Take an entry of yours off its board."""
    with Client() as client:
        client.withdraw(entry)
    print(f"Entry {entry} is withdrawn.")


def score_lines(score: Score | Entry) -> list[str]:
    lines = []
    for name, value in score.metrics.items():
        low, high = map(_figure, score.intervals[name])
        lines.append(f"  {LABELS[name]:<9} {_figure(value)}  (95%: {low} to {high})")
    return lines


def _as_text(entry: Entry) -> str:
    lines = [f"{entry.model} on {entry.board}", *score_lines(entry)]
    if entry.ignored_rows:
        lines.append(f"Rows ignored, outside the tested folds: {entry.ignored_rows:,}")
    return "\n".join([*lines, f"Submitted as {entry.provenance}: {entry.url}"])


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.4g}"
