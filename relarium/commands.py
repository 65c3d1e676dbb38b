"""The commands of the plain install."""

from pathlib import Path
from typing import Annotated

import typer

from relarium.client import Client
from relarium.errors import RelariumError
from relarium.metrics import LABELS
from relarium.records import Entry, Score


def download(
    dataset: Annotated[str, typer.Argument(help="A dataset of the site.")],
    out: Annotated[Path | None, typer.Option(help="The folder to write to.")] = None,
    table: Annotated[list[str] | None, typer.Option(help="Only this table. May repeat.")] = None,
    sql: Annotated[bool, typer.Option("--sql", help="The dump, for MariaDB.")] = False,
    sqlite: Annotated[bool, typer.Option("--sqlite", help="The SQLite file.")] = False,
    task: Annotated[str | None, typer.Option(help="A task's masked rows and tables.")] = None,
    relbench: Annotated[bool, typer.Option("--relbench", help="A folder for RelBench.")] = False,
) -> None:
    """Fetch a dataset's tables as Parquet files, and print the folder that holds them."""
    from relarium.local.relbench import export
    from relarium.local.saving import chosen_files, save_files, save_task

    if (task or relbench) and (table or sql or sqlite):
        raise RelariumError("--table, --sql and --sqlite go with neither --task nor --relbench.")
    out = out or Path("-".join(filter(None, [dataset, task, "relbench" * relbench])))
    with Client() as client:
        copy = client.copy(dataset)
        if relbench:
            name = task or next(iter(copy.listing.tasks), None)
            export(copy, copy.task(name) if name else None, out)
        elif task:
            save_task(copy, copy.task(task), out)
        else:
            save_files(copy, chosen_files(copy, table or (), sql=sql, sqlite=sqlite), out)
    print(out)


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
