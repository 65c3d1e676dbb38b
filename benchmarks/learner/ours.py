"""Our side of the comparison."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import connectorx  # noqa: F401  Neither side's imports are timed.
import numpy as np

from benchmarks.learner.contest import Contest, serve
from benchmarks.learner.models import MODELS, predicting, training, without_degrees
from relarium.sql.connect import parse_url
from relarium.sql.read import read_table
from relarium.sql.reflect import reflect
from relarium.task import Task
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.size import Size
from relarium_learner.constant import prior
from relarium_learner.data.building import fit_graph
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.data.needs import lean
from relarium_learner.sampling.reach import Reach
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.site import CONNECTIONS
from relarium_learner.source import Source
from relarium_learner.training.devices import place, prepare_device
from relarium_learner.training.loader import Loader
from relarium_learner.training.objective import Loss, Objective


class Ours:
    def load(self, contest: Contest) -> None:
        url, task = parse_url(contest.url), Task.model_validate_json(contest.task)
        meanings = {
            t: {c: Meaning(m) for c, m in one.items()} for t, one in contest.columns.items()
        }
        folds = Path(contest.folds).read_bytes()
        source = Source(
            task, reflect(url), folds, url, partial(read_table, url), meanings, CONNECTIONS
        )
        problem = lean(source, PLAIN, len(contest.fan_out)).problem()
        _, graph = fit_graph(problem.read_database(), PLAIN, len(contest.fan_out))
        self.contest, self.graph = contest, place(graph, prepare_device())
        self.split = problem.split(task.tested_folds[0])

    def training(self, model: str) -> Iterator[int]:
        labels = self.split.training_labels
        loss = Loss(Objective.of(labels, prior(self.split)), labels, prepare_device())
        return training(*self._prepare(model), self.split.training_rows, loss, model == "default")

    def predicting(self) -> Iterator[int]:
        rows = np.arange(len(self.graph.tables[self.graph.layout.target]))
        return predicting(*self._prepare("dbformer"), rows)

    def _prepare(self, model: str) -> tuple[Network, Loader]:
        contest, device = self.contest, prepare_device()
        graph = self.graph if model == "default" else without_degrees(self.graph)
        blueprint = MODELS[model](Size(contest.channels, contest.heads, dropout=0))
        network = Network(blueprint, graph.layout, len(contest.fan_out), len(prior(self.split)))
        feed, reach = Sampler(graph), Reach(tuple(contest.fan_out))
        return network.to(device), Loader(
            feed, reach, contest.batch, device, np.random.default_rng(0)
        )


if __name__ == "__main__":
    serve(Ours())
