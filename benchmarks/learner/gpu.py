"""`python -m benchmarks.learner.gpu FOLDER…`, on graphs that `train --write-graph` wrote.

It needs no database, and ReDeLEx in this environment. The peer's sampler has no wheel, so the peer
gets batches that are already on the GPU and embedded. Only our side pays for those.
"""

import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from redelex.nn.models import DBFormer

from benchmarks.learner.contest import rate
from benchmarks.learner.models import MODELS, predicting, training, without_degrees
from benchmarks.report import report
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.size import Size
from relarium_learner.data.layout import Layout
from relarium_learner.data.storage import load_graph
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.reach import Reach
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.devices import prepare_device
from relarium_learner.training.loader import Loader
from relarium_learner.training.objective import Loss, Objective

SIZE, REACH = Size(64, 4, dropout=0), Reach((32, 16, 8))


def peer_training(layout: Layout, batches: list[Batch]) -> Iterator[int]:
    near, device = layout.within(REACH.depth), batches[0].links.device
    links = {
        (str(link.sender), f"link{number}", str(link.receiver)): number
        for number, link in enumerate(layout.links)
        if link.sender in near and link.receiver in near
    }
    columns = {str(table): dict.fromkeys(range(layout.shapes[table].columns)) for table in near}
    network = DBFormer([*columns], [*links], columns, SIZE.channels, "sum", REACH.depth, SIZE.heads)
    optimiser = torch.optim.AdamW(network.to(device).parameters(), fused=True)

    def converted(batch: Batch) -> tuple[Any, Any, int]:
        sizes = {table: len(batch.cells.get(int(table), ())) for table in columns}
        states = {
            t: torch.randn(sizes[t], len(columns[t]), SIZE.channels, device=device) for t in columns
        }
        ends = batch.places[torch.stack([batch.senders, batch.receivers])]
        return (
            states,
            {link: ends[:, batch.links == n] for link, n in links.items()},
            batch.reached[0],
        )

    for states, edges, seeds in cycle([*map(converted, batches)]):
        optimiser.zero_grad()
        network(states, edges)[str(layout.target)][:seeds].square().mean().backward()
        optimiser.step()
        yield seeds


def measure(folder: Path, batch: int, seconds: float) -> dict[str, float]:
    """Seeds a second. The labels are noise, which a step's time does not depend on."""
    device, random = prepare_device(), np.random.default_rng(0)
    graph = without_degrees(load_graph(folder)).to(device)
    layout, feed = graph.layout, Sampler(graph)
    rows, loader = (
        np.arange(len(graph.tables[layout.target])),
        Loader(feed, REACH, batch, device, random),
    )
    loss = Loss(Objective((0,), 1), random.normal(size=len(rows)), device)
    seeds = [torch.from_numpy(part).to(device) for part in islice(loader.epochs(rows), 4)]

    def network(model: str) -> Network:
        return Network(MODELS[model](SIZE), layout, REACH.depth, 1).to(device)

    def clock() -> float:
        torch.cuda.synchronize()
        return time.perf_counter()

    work = {
        model: training(network(model), loader, rows, loss, model == "default") for model in MODELS
    }
    work["predict"] = predicting(network("dbformer"), loader, rows)
    work["peer"] = peer_training(
        layout, [feed.sample(s, REACH, torch.Generator(device)) for s in seeds]
    )
    found = {}
    for name, steps in work.items():
        sum(islice(steps, 4))
        found[name] = rate(map(sum, zip(*[steps] * 8, strict=True)), seconds, clock)
    return found


def main(
    folders: list[Path],
    batch: Annotated[int, typer.Option(min=1, help="Seeds of a step.")] = 128,
    seconds: Annotated[float, typer.Option(min=0.1, help="Of each figure.")] = 1,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    if not torch.cuda.is_available():
        raise SystemExit("There is no CUDA device.")
    found = {folder.name: measure(folder, batch, seconds) for folder in folders}
    figures = {
        f"{task}_{name}": value for task, one in found.items() for name, value in one.items()
    }
    report(figures, {task: one["dbformer"] / one["peer"] for task, one in found.items()}, as_json)


if __name__ == "__main__":
    typer.run(main)
