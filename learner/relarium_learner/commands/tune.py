"""`relarium tune`."""

import math
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table

from relarium.client import Client
from relarium.settings import load_settings
from relarium_learner.commands import shared
from relarium_learner.commands.score import print_json, print_table
from relarium_learner.tuning.cluster import TRIALS_PER_GPU, Cluster
from relarium_learner.tuning.request import TRIALS, Search

if TYPE_CHECKING:
    from relarium_learner.run import Run

TUNE_BUDGET = 600
MOST_TRIALS = 1000
COLUMNS = {
    "fold": "Fold",
    "trials": "Trials",
    "pruned": "Pruned",
    "learning_rate": "Learning rate",
    "batch": "Batch",
    "channels": "D",
    "layers": "Layers",
    "head_layers": "Head",
    "head_norm": "Norm",
}


def tune(
    dataset: shared.Dataset = None,
    task: shared.TaskName = "main",
    db: shared.Db = None,
    target: shared.Target = None,
    time: shared.Time = None,
    group: shared.Group = None,
    kind: shared.Kind = None,
    exclude: shared.Exclude = None,
    schema: shared.SchemaPath = None,
    model: Annotated[str, typer.Option(help="An instance, or MODULE:FUNCTION.")] = "dbformer",
    trials: Annotated[
        int, typer.Option(min=1, max=MOST_TRIALS, help="Trials for each fold.")
    ] = TRIALS,
    budget: Annotated[
        float | None,
        typer.Option(
            min=1,
            help=f"Seconds for the whole run: {TUNE_BUDGET} by default, or no limit with --steps.",
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps for each trial. Makes a CPU run repeatable.")
    ] = None,
    seed: shared.Seed = 0,
    fold: shared.Fold = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Most trials at once. By default, one for each CPU.")
    ] = None,
    trials_per_gpu: Annotated[
        int, typer.Option(min=1, max=64, help="Most trials that share a GPU.")
    ] = TRIALS_PER_GPU,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Run the trials on this Ray cluster.")
    ] = None,
    tracking: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Log to this MLflow, not to mlflow.db in --folder."),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(file_okay=False, help="Keep trials here, not in RELARIUM_HOME/tuning."),
    ] = None,
    submit: shared.Submit = False,
    as_json: shared.AsJson = False,
    out: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the predictions to this CSV file.")
    ] = None,
) -> None:
    """Search a model's hyperparameters for each fold, and score the best. Run again to resume."""
    started = monotonic()
    # Imported here, so that the budget counts the time that it takes.
    from relarium_learner.run import submit_run
    from relarium_learner.sources import Origin
    from relarium_learner.tuning.run import check_tuned, run_search

    origin = Origin(dataset, task, db, target, time, group, kind, exclude or (), schema)
    origin.check()
    if submit:
        shared.check_submit(dataset, fold)
    if out is not None:
        shared.check_out(out, db)
    if budget is None:
        budget = TUNE_BUDGET if steps is None else math.inf
    search = Search(
        folder=folder.expanduser() if folder else load_settings().paths.root / "tuning",
        model=model,
        trials=trials,
        budget=shared.seconds(budget),
        steps=steps,
        seed=seed,
        fold=fold,
        cluster=Cluster(address, workers, trials_per_gpu),
        tracking=tracking,
    )
    if submit:
        with Client() as client:
            client.check_token()
    with shared.busy("Searching"):
        run = run_search(origin, search, started, shared.progress)
    entry = None
    try:
        if out is not None:
            out.write_bytes(run.evaluation.csv)
        if submit:
            check_tuned(run)
            with Client() as client:
                entry = submit_run(client, run)
    finally:  # The score took long to earn, so it is shown even if it could not be stored.
        if not as_json:
            Console().print(_best_settings(run))
        (print_json if as_json else print_table)(run, entry)


def _best_settings(run: "Run") -> Table:
    table = Table(*COLUMNS.values(), box=box.SIMPLE_HEAD, pad_edge=False)
    for facts in run.evaluation.folds:
        shown = facts | {"head_norm": "yes" if facts["head_norm"] else "no"}
        table.add_row(*(str(shown[name]) for name in COLUMNS))
    return table
