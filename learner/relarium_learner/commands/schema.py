"""`relarium schema`."""

from pathlib import Path
from typing import Annotated

import typer

from relarium.errors import RelariumError
from relarium_learner.commands import shared
from relarium_learner.detected import detected_schema
from relarium_learner.sources import Origin


def schema(
    dataset: shared.Dataset = None,
    task: shared.TaskName = "main",
    db: shared.Db = None,
    target: shared.Target = None,
    time: shared.Time = None,
    exclude: shared.Exclude = None,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="A new file, in place of standard output.")
    ] = None,
) -> None:
    """Write each column's meaning and each table's keys as JSON, to edit and give to --schema."""
    if out is not None:
        shared.check_out(out, db)
        if out.exists():
            raise RelariumError(f"{out} exists, and may hold edits. Remove it, or name another.")
    origin = Origin(dataset, task, db, target, time, exclude=exclude or ())
    text = detected_schema(origin, shared.progress)
    if out is None:
        print(text, end="")
    else:
        out.write_text(text, "utf-8")
