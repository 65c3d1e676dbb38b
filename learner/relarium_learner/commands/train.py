"""`relarium train`."""

import json
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from relarium.client import Client
from relarium.commands import score_lines
from relarium.errors import RelariumError
from relarium.records import Entry
from relarium_learner.commands.shared import progress, seconds
from relarium_learner.options import Options

if TYPE_CHECKING:
    from relarium_learner.run import Run

TRAIN_BUDGET = 120


def train(
    dataset: Annotated[str, typer.Argument(help="A dataset of the site.")],
    task: Annotated[str, typer.Option(help="One of the dataset's tasks.")] = "main",
    model: Annotated[str, typer.Option(help="dbformer or constant.")] = "dbformer",
    budget: Annotated[
        float | None,
        typer.Option(
            min=1,
            help=f"Seconds for the whole run: {TRAIN_BUDGET} by default, or no limit with --steps.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of every random choice.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps for each fold. Makes a CPU run repeatable.")
    ] = None,
    fold: Annotated[int | None, typer.Option(min=0, max=4, help="Score this fold alone.")] = None,
    submit: Annotated[bool, typer.Option("--submit", help="Put the score on the board.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the predictions to this CSV file.")
    ] = None,
) -> None:
    """Train a model on a task and score it."""
    started = time.monotonic()
    # Imported here, so that the budget counts the time that it takes.
    from relarium_learner.run import Request, run_request, submit_run

    if submit and fold is not None:
        raise RelariumError("A submission needs every tested fold. Drop --fold or --submit.")
    if out is not None and not out.absolute().parent.is_dir():
        raise RelariumError(f"There is no folder {out.parent} for --out. Create it first.")
    if budget is None:
        budget = TRAIN_BUDGET if steps is None else math.inf
    request = Request(dataset, task, model, Options(seed), steps, fold, started, seconds(budget))
    with Client() as client:
        if submit:
            client.check_token()
        run = run_request(client, request, progress)
        entry = None
        try:
            if out is not None:
                out.write_bytes(run.evaluation.csv)
            if submit and not run.evaluation.is_trained:
                raise RelariumError(
                    f"Nothing was submitted: {model} had no time to train. Raise --budget."
                )
            if submit:
                entry = submit_run(client, run)
        finally:  # The score took long to earn, so it is shown even if it could not be stored.
            print(_as_json(run, entry) if as_json else _as_text(run, entry))


def _as_json(run: "Run", entry: Entry | None) -> str:
    verdict = run.evaluation.verdict
    result = {
        "dataset": run.task.dataset,
        "task": run.task.name,
        "version": run.task.version,
        "model": run.model,
        "metrics": verdict.metrics,
        "intervals": verdict.intervals,
        "scored_rows": verdict.scored_rows,
        "details": run.details,
    }
    return json.dumps(result | ({"entry": entry.model_dump(mode="json")} if entry else {}))


def _as_text(run: "Run", entry: Entry | None) -> str:
    verdict = run.evaluation.verdict
    lines = [f"{run.model} on {run.task.board}, {verdict.scored_rows:,} rows scored"]
    lines += score_lines(verdict)
    if entry:
        lines.append(f"Submitted as {entry.provenance}: {entry.url}")
    return "\n".join(lines)
