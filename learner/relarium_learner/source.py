"""A task and the database that holds its rows, before any of those is read."""

from dataclasses import dataclass, field

from sqlalchemy import URL

from relarium.schema import Schema
from relarium.task import Task
from relarium_learner.data.meaning import Meanings
from relarium_learner.problem import Problem, Reader, read_problem


@dataclass(frozen=True)
class Source:
    task: Task
    schema: Schema
    folds: bytes
    """As `folds.csv`."""
    url: URL
    read: Reader
    meanings: Meanings = field(default_factory=dict)
    """Those that the user chose."""
    connections: int = 1
    """How many tables `read` may be asked for at once."""

    def problem(self) -> Problem:
        return read_problem(
            self.task, self.schema, self.folds, self.read, self.meanings, self.connections
        )
