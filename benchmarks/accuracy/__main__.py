"""`python -m benchmarks.accuracy`."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from benchmarks.accuracy import scores, speed
from benchmarks.accuracy.corpus import Listed, listed
from benchmarks.accuracy.shop import make_shop
from benchmarks.accuracy.standing import best
from benchmarks.peers import PEERS
from benchmarks.report import report
from relarium.client import Client
from relarium.errors import RelariumError
from relarium_learner.evaluation import to_stderr
from relarium_learner.models import check_model
from relarium_learner.problem import EVERY_LABEL, Problem
from relarium_learner.site import fetch_source

CACHE = PEERS / "accuracy"


class Part(StrEnum):
    SCORES = "scores"
    FEATURES = "features"


def problems(chosen: list[Listed]) -> Iterator[tuple[Listed, Problem]]:
    """A dataset that the site lacks is noticed before any is read."""
    with Client() as client:
        tasks = [client.task(one.dataset, "main") for one in chosen]
        sources = [fetch_source(client, task) for task in tasks]
    return ((one, source.problem()) for one, source in zip(chosen, sources, strict=True))


def show_peers(chosen: list[Listed], as_json: bool) -> None:
    fields = []
    for one, problem in problems(chosen):
        fields.append(field := scores.gather_field(problem, one.group, CACHE))
        peer, error = best(field.peers)
        to_stderr(f"{one.dataset}: {peer.name}, {field.shown_metric} {field.shown(error)}")
    if as_json:
        report({f"{f.task.dataset}_peer_error": best(f.peers)[1] for f in fields}, {}, as_json)
    else:
        scores.print_peers(fields)


def score_all(chosen: list[Listed], model: str, budget: float) -> list[scores.Line]:
    check_model(model)
    lines = []
    for one, problem in problems(chosen):
        field = scores.gather_field(problem, one.group, CACHE)
        lines.append(scores.train(problem, field, model, budget))
        to_stderr(" | ".join(lines[-1].cells()))
    return lines


def race_all(chosen: list[Listed], with_generated: bool) -> list[speed.Race]:
    cases = [(one.dataset, p.read_database(), p.split(EVERY_LABEL)) for one, p in problems(chosen)]
    if with_generated:
        cases.append((speed.GENERATED, *make_shop(speed.GENERATED_ROWS)))
    found = []
    for case in cases:
        for race in speed.races(*case):
            found.append(race)
            to_stderr(" | ".join(race.cells()))
    return found


def main(
    datasets: Annotated[list[str] | None, typer.Argument(help="By default, the corpus.")] = None,
    model: Annotated[str, typer.Option(help="Of `relarium train`.")] = "auto",
    budget: Annotated[float, typer.Option(min=1, help="Our seconds for a task.")] = 120,
    part: Annotated[Part | None, typer.Option(help="By default, both.")] = None,
    peers_only: Annotated[
        bool, typer.Option("--peers-only", help="Score the peers, keep that, and stop.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """On the site at RELARIUM_URL. `ratios` says how many times better than the peers we are.

    With no dataset named, features are timed on five small tasks and on a million generated rows.
    """
    chosen = listed(datasets or [])
    if peers_only:
        show_peers(chosen, as_json)
        return
    figures: dict[str, float] = {}
    ratios: dict[str, float] = {}
    if part is not Part.FEATURES:
        lines = score_all(chosen, model, budget)
        figures, ratios = scores.figures_and_ratios(lines)
        if not as_json:
            scores.print_scores(lines)
    if part is not Part.SCORES:
        races = race_all([one for one in chosen if datasets or one.features_timed], not datasets)
        timings, speeds = speed.figures_and_ratios(races)
        figures, ratios = figures | timings, ratios | speeds
        if not as_json:
            speed.print_races(races)
    report(figures if as_json else {}, ratios, as_json)


if __name__ == "__main__":
    try:
        typer.run(main)
    except RelariumError as error:
        sys.exit(f"Error: {error}")
