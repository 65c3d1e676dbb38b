"""Options and output that several commands have."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

from relarium.errors import RelariumError
from relarium.task import FOLD_COUNT, TaskKind
from relarium_learner.evaluation import to_stderr

_OWN = "A database of your own"
DB_HELP = "mysql://…, postgresql://… or a SQLite file. It is only read."

# One for each field of `sources.Origin`.
Dataset = Annotated[str | None, typer.Argument(help="A dataset of the site.")]
TaskName = Annotated[str, typer.Option(help="One of the dataset's tasks.")]
Db = Annotated[str | None, typer.Option(metavar="URL", help=DB_HELP, rich_help_panel=_OWN)]
Target = Annotated[
    str | None,
    typer.Option(metavar="TABLE.COLUMN", help="The column to predict.", rich_help_panel=_OWN),
]
Time = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Split by it, and test the latest.", rich_help_panel=_OWN),
]
Group = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Its equal values share a fold.", rich_help_panel=_OWN),
]
Kind = Annotated[
    TaskKind | None,
    typer.Option(help="By default, the target's values decide.", rich_help_panel=_OWN),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(metavar="TABLE[.COLUMN]", help="Hide this. May repeat.", rich_help_panel=_OWN),
]
SchemaPath = Annotated[
    Path | None, typer.Option(metavar="FILE", help="What `relarium schema` wrote, edited.")
]

Seed = Annotated[int, typer.Option(min=0, help="Seed of every random choice.")]
Fold = Annotated[int | None, typer.Option(min=0, max=FOLD_COUNT - 1, help="Test this fold alone.")]
Submit = Annotated[bool, typer.Option("--submit", help="Put the score on the board.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def seconds(budget: float) -> float:
    if math.isnan(budget):
        raise RelariumError("--budget takes a number of seconds.")
    return budget


progress = to_stderr


def busy(doing: str) -> Progress:
    """On a terminal, a spinner and a clock below the lines of progress."""
    shown = Progress(
        SpinnerColumn(),
        doing,
        TimeElapsedColumn(),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    shown.add_task(doing, total=None)
    return shown


def check_submit(dataset: str | None, fold: int | None) -> None:
    if dataset is None:
        raise RelariumError("Only a site's task has a board. Name a DATASET, or drop --submit.")
    if fold is not None:
        raise RelariumError("A submission needs every tested fold. Drop --fold or --submit.")


def check_out(out: Path, db: str | None) -> None:
    """Before the work, so that none is wasted."""
    from relarium.sql.live import sqlite_path

    if not out.absolute().parent.is_dir():
        raise RelariumError(f"There is no folder {out.parent} for --out. Create it first.")
    if db and (path := sqlite_path(db)) and path.resolve() == out.resolve():
        raise RelariumError(f"--out would overwrite the database {path}. Name another file.")
