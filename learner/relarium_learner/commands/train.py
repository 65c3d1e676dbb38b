"""`relarium train`."""

from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from relarium.client import Client
from relarium.errors import RelariumError
from relarium_learner.blueprint.size import Size
from relarium_learner.commands import shared
from relarium_learner.commands.score import print_json, print_table
from relarium_learner.models import AUTO, MODELS
from relarium_learner.options import Loading, Options
from relarium_learner.sampling.reach import Method, Reach

MOST_CHANNELS = 1024
_MODEL, _FILES = "The model", "Files"


def train(
    dataset: shared.Dataset = None,
    task: shared.TaskName = "main",
    db: shared.Db = None,
    target: shared.Target = None,
    time: shared.Time = None,
    group: shared.Group = None,
    kind: shared.Kind = None,
    exclude: shared.Exclude = None,
    schema: shared.SchemaPath = None,
    model: Annotated[
        str | None,
        typer.Option(
            help=f"{', '.join(MODELS)}, or MODULE:FUNCTION.",
            show_default=AUTO,
            rich_help_panel=_MODEL,
        ),
    ] = None,
    channels: Annotated[
        int,
        typer.Option(min=2, max=MOST_CHANNELS, help="Of a cell; even.", rich_help_panel=_MODEL),
    ] = Size.channels,
    sampling: Annotated[
        Method, typer.Option(help="How a row's neighbours are drawn.", rich_help_panel=_MODEL)
    ] = Method.NEIGHBOUR,
    fan_out: Annotated[
        str | None,
        typer.Option(
            metavar="32,16,8",
            help="A limit for each hop. By default, the data decide.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    link: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TABLE.COLUMN=8,4,0",
            help="One foreign key's own fan-out. May repeat.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    loading: Annotated[
        Loading, typer.Option(help="Where the rows are kept.", rich_help_panel=_MODEL)
    ] = Loading.MEMORY,
    pretrain: Annotated[
        int,
        typer.Option(min=0, metavar="STEPS", help="On masked cells.", rich_help_panel=_MODEL),
    ] = 0,
    budget: Annotated[
        float | None,
        typer.Option(min=1, help="Seconds for the whole run: 120, or no limit with --steps."),
    ] = None,
    seed: shared.Seed = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps for each fold. Makes a CPU run repeatable.")
    ] = None,
    fold: shared.Fold = None,
    submit: shared.Submit = False,
    as_json: shared.AsJson = False,
    out: Annotated[
        Path | None,
        typer.Option(dir_okay=False, help="Write the predictions as CSV.", rich_help_panel=_FILES),
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Refit on every label and save.", rich_help_panel=_FILES),
    ] = None,
    write_graph: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write the graph, and stop.", rich_help_panel=_FILES),
    ] = None,
    graph: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Train on a written graph.", rich_help_panel=_FILES),
    ] = None,
) -> None:
    """Train a model on a site's task or on a database of your own, and score it."""
    started = monotonic()
    # Imported here, so that the budget counts the time that it takes.
    from relarium_learner import library
    from relarium_learner.run import Request, default_model, run_request, save_run, submit_run
    from relarium_learner.sources import Origin

    if channels % Size.heads:
        raise RelariumError(f"--channels takes a multiple of {Size.heads}, the number of heads.")
    reach = parse_reach(sampling, fan_out, link or [])
    options = Options(
        seed, Size(channels), reach=reach, loading=loading, pretraining_steps=pretrain
    )
    origin = Origin(dataset, task, db, target, time, group, kind, exclude or (), schema)
    if write_graph is not None:
        if submit or as_json or out or save or graph or fold is not None:
            raise RelariumError("--write-graph trains nothing. Train afterwards, with --graph.")
        with shared.busy("Building the graph"):
            return library.write_graph(write_graph, model=model, options=options, **vars(origin))
    if submit:
        shared.check_submit(dataset, fold)
    if out is not None:
        shared.check_out(out, db)
    model = model or default_model(options, graph is not None)
    request = Request(origin, model, options, started, budget, steps, fold, graph, save)
    if submit:
        with Client() as client:
            client.check_token()
    with shared.busy("Training"):
        run = run_request(request, shared.progress)
    entry = None
    try:
        if save is not None:
            save_run(run, save, shared.progress)
        if out is not None:
            out.write_bytes(run.evaluation.csv)
        if submit and not run.evaluation.is_trained:
            raise RelariumError(
                f"Nothing was submitted: {model} had no time to train. Raise --budget."
            )
        if submit:
            with Client() as client:
                entry = submit_run(client, run)
    finally:  # The score took long to earn, so it is shown even if it could not be stored.
        (print_json if as_json else print_table)(run, entry)
    return None


def parse_reach(method: Method, fan_out: str | None, links: list[str]) -> Reach | Method:
    if fan_out is None:
        if links:
            raise RelariumError("--link needs --fan-out, which sets the number of hops.")
        return method
    by_link: dict[str, tuple[int, ...]] = {}
    for text in links:
        name, _, limits = text.rpartition("=")
        if not name.strip() or name.strip() in by_link:
            raise RelariumError("--link takes TABLE.COLUMN=8,4,0, once for each link.")
        by_link[name.strip()] = _limits("--link", limits)
    return Reach(_limits("--fan-out", fan_out), method, by_link)


def _limits(option: str, text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise RelariumError(f"{option} takes a number for each hop, as 32,16,8, and not {text!r}.")
    return tuple(map(int, parts))
