"""The thesis's tables 5.6 to 5.9 under our protocol, on the datasets of a running site."""

import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

import typer

from relarium.client import Client
from relarium_learner.evaluation import evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import CONSTANT, prepare
from relarium_learner.options import Options
from relarium_learner.sampling.reach import Reach
from relarium_learner.site import fetch_source
from relarium_webapp.published.selection import published_for
from relarium_webapp.published.shipped import studies

BASELINE, MORE = "dbformer", "more neighbours"
THESIS_NAMES = {
    BASELINE: "DB Transformer",
    "sage": "SAGE GNN",
    "saint": "SAINT",
    "tabnet": "TabNet",
    "tabtransformer": "TabTransformer",
    "trompt": "Trompt",
    "dbformer-text": "DB Transformer with text",
    "dbformer-time": "DB Transformer with time",
    MORE: "DB Transformer with more neighbours",
    "dbformer-positional": "DB Transformer with positional encoding",
}
TABLES = {
    "5.6": (CONSTANT, BASELINE, "sage", "saint", "tabnet", "tabtransformer", "trompt"),
    "5.7": (BASELINE, "dbformer-text"),
    "5.8": (BASELINE, "dbformer-time"),
    "5.9": (BASELINE, MORE, "dbformer-positional"),
}


@dataclass(frozen=True)
class Cell:
    dataset: str
    model: str
    metric: str
    published: float | None


def find_cells(client: Client, names: list[str]) -> list[Cell]:
    """Those that the thesis has. Its figure is left out where the site withholds it."""
    cells = []
    theses = {s.database.casefold(): s for s in studies() if s.source.name == "thesis"}
    for dataset in client.datasets():
        study = theses.get(dataset.name.casefold())
        if study is None or "main" not in dataset.tasks or (names and dataset.name not in names):
            continue
        task = client.task(dataset.name, "main")
        is_shown = any(p.source == study.source for p in published_for(dataset, task).publications)
        theirs = {score.model: score.value for score in study.scores["random"]}
        own = {
            m: theirs[name] if is_shown else None
            for m, name in THESIS_NAMES.items()
            if name in theirs
        }
        metric = "accuracy" if task.classes else "nrmse"
        cells += [Cell(dataset.name, model, metric, own.get(model)) for model in (CONSTANT, *own)]
    return cells


def score(cell: Cell, budget: float) -> float:
    """The budget starts once the graph is built and the kernels are compiled."""
    with Client() as client:
        source = fetch_source(client, client.task(cell.dataset, "main"))
    model = BASELINE if cell.model == MORE else cell.model
    problem, learner = prepare(model, source, Options())
    trial = learner.forecast(problem.split(source.task.tested_folds[0]), Allowance(steps=1))
    if cell.model == MORE:
        doubled = Reach(tuple(2 * limit for limit in trial.facts["fan_out"]))
        problem, learner = prepare(model, source, Options(reach=doubled))
    evaluation = evaluate(problem, learner, Allowance(time.monotonic() + budget), lambda _: None)
    value = evaluation.verdict.metrics[cell.metric]
    print(f"{cell.dataset}, {cell.model}: {cell.metric} {value:.3f}", file=sys.stderr)
    return value


def print_table(number: str, scores: dict[Cell, float]) -> None:
    """In Markdown. The thesis's figure is in brackets."""
    models = TABLES[number]
    print(f"\nTable {number}\n\n| Dataset | Metric | {' | '.join(models)} |")
    print("|---" * (2 + len(models)) + "|")
    for dataset, metric in sorted(
        {(c.dataset, c.metric) for c in scores}, key=lambda p: (p[1], p[0].lower())
    ):
        shown = {
            cell.model: f"{value:.3f}"
            + (f" ({cell.published:.2f})" if cell.published is not None else "")
            for cell, value in scores.items()
            if cell.dataset == dataset and cell.model in models
        }
        if len(shown) > 1:
            print(f"| {dataset} | {metric} | {' | '.join(shown.get(m, '') for m in models)} |")


def main(
    datasets: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="By default, all.")] = None,
    budget: Annotated[float, typer.Option(min=1, help="Seconds for a cell's folds.")] = 15,
    workers: Annotated[int, typer.Option(min=1, help="Cells at a time, a core each.")] = 2,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Trains each instance on each of the thesis's datasets that the site at RELARIUM_URL has."""
    with Client() as client:
        cells = [c for c in find_cells(client, datasets or []) if not model or c.model in model]
    if not cells:
        raise SystemExit("The site has none of those datasets. Run `relarium migrate` first.")
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        scores = dict(zip(cells, pool.map(partial(score, budget=budget), cells), strict=True))
    if as_json:
        print(json.dumps({"scores": [asdict(c) | {"value": v} for c, v in scores.items()]}))
    else:
        for number in TABLES:
            print_table(number, scores)


if __name__ == "__main__":
    typer.run(main)
