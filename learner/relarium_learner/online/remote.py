"""A task whose rows stay out of memory. Importing this module does not import torch."""

from functools import cached_property
from typing import TYPE_CHECKING

from relarium_learner.online.local import LocalCopy
from relarium_learner.online.server import Server
from relarium_learner.online.store import Store
from relarium_learner.online.targets import find_present, read_targets
from relarium_learner.online.view import View
from relarium_learner.options import Loading, Options
from relarium_learner.problem import Problem
from relarium_learner.source import Source

if TYPE_CHECKING:
    from relarium_learner.blueprint.network import Blueprint
    from relarium_learner.data.codebook import Codebook
    from relarium_learner.online.feed import SqlFeed
    from relarium_learner.online.survey import Survey
    from relarium_learner.training.graph_learner import GraphLearner


class RemoteTask:
    def __init__(self, source: Source, loading: Loading) -> None:
        self._source, self._loading = source, loading
        self._server = Server(source.url, View(source.task, source.schema, source.meanings))
        self._targets = read_targets(self._server, source.folds)

    @property
    def problem(self) -> Problem:
        """Its `read_database` reads every row, as in memory. `learner` never calls it."""
        source = self._source
        return Problem(
            source.task, self._targets.labelled, lambda: source.problem().read_database()
        )

    @cached_property
    def store(self) -> Store:
        if self._loading is Loading.ONLINE:
            return self._server
        copy = LocalCopy(self._server)
        self._server.close()
        return copy

    def survey(self) -> "Survey":
        from relarium_learner.online.survey import Survey

        return Survey(self.store, find_present(self.store, self._targets))

    def feed(self, codebook: "Codebook") -> "SqlFeed":
        from relarium_learner.online.feed import SqlFeed

        return SqlFeed(self.store, codebook, self._targets.names)

    def learner(self, blueprint: "Blueprint", options: Options) -> "GraphLearner":
        from relarium_learner.training.graph_learner import GraphLearner, hops_needed

        codebook = self.survey().codebook(blueprint.meanings, hops_needed(blueprint, options))
        return GraphLearner(blueprint, codebook, self.feed(codebook), options)
