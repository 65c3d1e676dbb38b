"""`python -m benchmarks.learner`."""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.learner.contest import Contest
from benchmarks.learner.sides import ROUNDS, Worker, compare, make_contest, worker
from benchmarks.learner.table import SHOWN, Results, print_table, ratio
from benchmarks.report import report
from benchmarks.restore import Bench
from benchmarks.stack import Site
from relarium.client import Client

TUNED = ("mutagenesis", "Carcinogenesis", "CORA", "MuskSmall", "Pima", "Mondial", "sakila")
TEMPORAL = ("sakila", "time", "--time=payment_date")
HELD_OUT = ("Toxicology", "WebKP", "Basketball_men", "northwind", "genes")
"""No profile was taken of these."""
SCALE = 0.17
"""Of TPC-H. It gives `lineitem` a million rows."""
TARGET = "--target=orders.o_totalprice"


def publish_tpch(site: Site, name: str, scale: float) -> str:
    site.run("add", str(Bench(site.settings).make_dump(scale)), f"--name={name}", TARGET)
    return f"{name}.main"


def publish_corpus(site: Site, dumps: Path) -> list[str]:
    site.run("migrate", *TUNED, *HELD_OUT, f"--dumps={dumps}")
    site.run("task", "add", *TEMPORAL)
    return [*(f"{n}.main" for n in TUNED), ".".join(TEMPORAL[:2]), *(f"{n}.main" for n in HELD_OUT)]


def first_step(site: Site, board: str) -> float:
    """A whole `relarium train` of one step on one fold, with no graph in the cache."""
    began = time.perf_counter()
    site.run("train", board.partition(".")[0], "--model=dbformer", "--steps=1", "--fold=0")
    return time.perf_counter() - began


def step_rate(ours: Worker, contest: Contest, seconds: float) -> float:
    ours.ask("load", asdict(contest))
    return statistics.median(ours.ask("run", "dbformer", seconds) for _ in range(ROUNDS))


def summarise(results: Results) -> dict[str, float]:
    """Geometric means. Memory is of the first task, which each side met in a fresh process."""
    ratios = {n: statistics.geometric_mean(ratio(r, n) for r in results.values()) for n in SHOWN}
    ratios["dbformer_train_worst"] = min(ratio(r, "dbformer_train") for r in results.values())
    return ratios | {"memory": ratio(next(iter(results.values())), "memory")}


def main(
    dump: Annotated[Path | None, typer.Option(exists=True, help="In place of TPC-H.")] = None,
    target: Annotated[str | None, typer.Option(help="TABLE.COLUMN of that dump.")] = None,
    time_column: Annotated[str | None, typer.Option("--time", help="Makes it temporal.")] = None,
    corpus: Annotated[
        Path | None, typer.Option(exists=True, help="CTU's dumps, for thirteen more tasks.")
    ] = None,
    fan_out: Annotated[list[int], typer.Option(min=1, help="Once for each hop.")] = [32, 16, 8],  # noqa: B006
    batch: Annotated[int, typer.Option(min=1, help="Seeds of a step.")] = 128,
    seconds: Annotated[float, typer.Option(min=0.1, help="Of each round.")] = 0.7,
    same_torch: Annotated[bool, typer.Option(help="Run our side on the peer's torch.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """`ratios` says how many times better than ReDeLEx the learner is."""
    if (dump is None) != (target is None):
        raise typer.BadParameter("--dump and --target go together.")
    for name in [name for name in os.environ if name.startswith("RELARIUM_")]:
        del os.environ[name]
    results: Results = {}
    figures: dict[str, float] = {}
    with (
        TemporaryDirectory() as folder,
        (site := Site(Path(folder))).up(),
        Client(site.url) as client,
    ):
        contest: Callable[[str], Contest]
        contest = partial(make_contest, client, folder=Path(folder), fan_out=fan_out, batch=batch)
        if dump is None:
            boards = [publish_tpch(site, "tpch", SCALE)]
        else:
            timing = [f"--time={time_column}"] if time_column else []
            site.run("add", str(dump), "--name=given", f"--target={target}", *timing)
            boards = ["given.main"]
        boards += publish_corpus(site, corpus) if corpus else []
        with worker("ours", same_torch) as ours, worker("peer", True) as peer:
            ours.ask("peak"), peer.ask("peak")  # Both have finished their imports.
            for board in boards:
                print(f"Measuring {board}.", file=sys.stderr)
                results[board] = compare(ours, peer, contest(board), seconds)
            if dump is None:
                tenth = contest(publish_tpch(site, "tenth", SCALE / 10))
                rates = [step_rate(ours, one, seconds) for one in (tenth, contest(boards[0]))]
                figures["step_cost_at_ten_times_the_rows"] = rates[0] / rates[1]
        if time_column is None:
            figures |= {f"{b}_one_step_run_seconds": first_step(site, b) for b in boards[:2]}
    if as_json:
        for board, found in results.items():
            for name, (own, other) in found.items():
                figures |= {f"{board}_{name}": own, f"{board}_peer_{name}": other}
    else:
        print_table(results)
    report(figures, summarise(results), as_json)


typer.run(main)
