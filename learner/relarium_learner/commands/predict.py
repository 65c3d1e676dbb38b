"""`relarium predict`."""

from pathlib import Path
from typing import Annotated

import typer

from relarium.folds import write_csv
from relarium_learner.commands import shared
from relarium_learner.serving import prediction


def predict(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `train --save` wrote.")],
    db: Annotated[str, typer.Option(metavar="URL", help=shared.DB_HELP)],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The CSV file to write.")],
    all_rows: Annotated[
        bool, typer.Option("--all", help="Also predict the rows that were trained on.")
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(metavar="MODULE:FUNCTION", help="The code of a model of your own."),
    ] = None,
) -> None:
    """Predict the rows that have no label, or that are new since training."""
    shared.check_out(out, db)
    with shared.busy("Predicting"):
        lines = prediction.predict(folder, db, all_rows=all_rows, model=model)
    out.write_bytes(write_csv(lines))
    hint = " No row is unlabelled or new; --all predicts every row." * (
        not len(lines) and not all_rows
    )
    print(f"Wrote {len(lines):,} predictions to {out}.{hint}")
