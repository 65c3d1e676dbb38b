"""The models by name. Importing this module does not import torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from relarium.errors import RelariumError, unknown
from relarium_learner.blueprint.size import Size
from relarium_learner.constant import Constant
from relarium_learner.data.needs import lean
from relarium_learner.learner import Learner
from relarium_learner.online.remote import RemoteTask
from relarium_learner.options import Loading, Options
from relarium_learner.problem import Problem
from relarium_learner.source import Source

if TYPE_CHECKING:
    from relarium_learner.blueprint.network import Blueprint

CONSTANT = "constant"
INSTANCES = (
    "mlp",
    "dbformer",
    "dbformer-time",
    "sage",
    "tabtransformer",
    "trompt",
    "tabnet",
    "dbformer-positional",
    "saint",
    "dbformer-text",
    "dbformer-full",
)
"""The functions of `blueprint.instances`."""
AUTO = "auto"
ON_FEATURES = ("gbdt", "propositional", AUTO, "propositional-mlp")
"""The keys of `propositional.families.FAMILIES`."""
MODELS = (CONSTANT, *ON_FEATURES, *INSTANCES)
"""In the order in which boards are filled: the baselines, the leading model, then by cost."""


def check_model(name: str) -> None:
    if name not in MODELS and ":" not in name:
        raise unknown("model", name, MODELS)


def find_blueprint(name: str, size: Size) -> "Blueprint":
    """An instance's name, or `MODULE:FUNCTION` of a user's own."""
    from relarium_learner.blueprint import instances

    check_model(name)
    if name in (CONSTANT, *ON_FEATURES):
        raise RelariumError(f"This takes a graph network, such as dbformer, and {name} is none.")
    try:
        make = resolve_name(name) if ":" in name else getattr(instances, name.replace("-", "_"))
    except (ImportError, AttributeError, ValueError) as error:
        raise RelariumError(f"Cannot load {name}: {error}. Is its folder in PYTHONPATH?") from None
    blueprint: Blueprint = make(size)
    return blueprint


def prepare(name: str, source: Source, options: Options) -> tuple[Problem, Learner]:
    if options.loading is Loading.MEMORY:
        if name in ON_FEATURES:
            from relarium_learner.features.plan import MEANINGS
            from relarium_learner.propositional.families import FAMILIES

            source = lean(source, MEANINGS, FAMILIES[name].scheme.hops)
        elif name != CONSTANT:
            from relarium_learner.training.graph_learner import hops_needed

            blueprint = find_blueprint(name, options.size)
            source = lean(source, blueprint.meanings, hops_needed(blueprint, options))
        problem = source.problem()
        return problem, prepare_learner(name, problem, options)
    if name in ON_FEATURES:
        raise RelariumError(f"{name} needs the rows in memory. Drop --loading, or use dbformer.")
    remote = RemoteTask(source, options.loading)
    if name == CONSTANT:
        return remote.problem, Constant()
    return remote.problem, remote.learner(find_blueprint(name, options.size), options)


def prepare_learner(name: str, problem: Problem, options: Options) -> Learner:
    if name == CONSTANT:
        return Constant()
    if name in ON_FEATURES:
        from relarium_learner.propositional.families import FAMILIES
        from relarium_learner.propositional.feature_learner import FeatureLearner

        return FeatureLearner(FAMILIES[name], problem.read_database(), options)
    from relarium_learner.training.graph_learner import GraphLearner

    blueprint = find_blueprint(name, options.size)
    return GraphLearner.in_memory(blueprint, problem.read_database(), options)
