"""`relarium features`."""

from pathlib import Path
from typing import Annotated

import typer

from relarium_learner import library
from relarium_learner.commands import shared
from relarium_learner.sources import Origin


def features(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The Parquet file to write.")],
    dataset: shared.Dataset = None,
    task: shared.TaskName = "main",
    db: shared.Db = None,
    target: shared.Target = None,
    time: shared.Time = None,
    group: shared.Group = None,
    kind: shared.Kind = None,
    exclude: shared.Exclude = None,
    schema: shared.SchemaPath = None,
    most: Annotated[
        int | None, typer.Option(help="How many features. By default, up to 600, by the rows.")
    ] = None,
) -> None:
    """Write a row for each target row: its key, fold and label, and aggregates of related rows."""
    shared.check_out(out, db)
    origin = Origin(dataset, task, db, target, time, group, kind, exclude or (), schema)
    with shared.busy("Building features"):
        table = library.feature_table(most=most, **vars(origin))
    with out.open("wb") as file:
        table.write_parquet(file)
    print(f"Wrote {table.height:,} rows of {table.width:,} columns to {out}.")
