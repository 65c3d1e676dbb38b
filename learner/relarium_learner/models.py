"""The models by name. Importing this module does not import torch."""

from collections.abc import Callable

from relarium.errors import RelariumError, unknown
from relarium.task import Split, Task
from relarium_learner.constant import Constant
from relarium_learner.learner import Learner
from relarium_learner.problem import Problem

Model = Callable[[Problem, int], Learner]
"""Prepares a learner for a problem and a seed."""


def _constant(problem: Problem, seed: int) -> Learner:
    return Constant()


def _dbformer(problem: Problem, seed: int) -> Learner:
    if not can_take("dbformer", problem.task):
        raise RelariumError(
            "dbformer would see the future on a temporal task. Choose another task or model."
        )
    from relarium_learner.blueprint.instances import dbformer
    from relarium_learner.training.graph_learner import GraphLearner
    from relarium_learner.training.recipe import Recipe

    return GraphLearner(dbformer(), problem.read_database(), seed, Recipe())


MODELS: dict[str, Model] = {"constant": _constant, "dbformer": _dbformer}
"""Cheapest first."""


def can_take(model: str, task: Task) -> bool:
    """The sampler does not know about time, so on a temporal task it would show the future."""
    return task.split is not Split.TEMPORAL or MODELS[model] is _constant


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]
