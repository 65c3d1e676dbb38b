"""A task's graph with its labels and folds, in a folder that needs no database."""

from pathlib import Path
from typing import ClassVar, NoReturn

import polars as pl

from relarium.errors import RelariumError
from relarium_learner.constant import Constant
from relarium_learner.data.meaning import Meaning
from relarium_learner.learner import Learner
from relarium_learner.manifest import Manifest
from relarium_learner.models import CONSTANT, find_blueprint
from relarium_learner.options import Options
from relarium_learner.problem import Problem
from relarium_learner.source import Source

TARGETS = "targets.parquet"


class GraphManifest(Manifest):
    FILE: ClassVar[str] = "task.json"
    OPTION: ClassVar[str] = "--write-graph"

    meanings: tuple[Meaning, ...]
    """Of the columns that were encoded."""
    hops: int


def write_graph_folder(source: Source, model: str, options: Options, folder: Path) -> None:
    """With the columns that `model` reads, as far from the target as it would look."""
    from relarium_learner.data.cache import cached_graph
    from relarium_learner.data.storage import save_graph
    from relarium_learner.training.graph_learner import hops_needed

    blueprint, problem = find_blueprint(model, options.size), source.problem()
    hops = hops_needed(blueprint, options)
    codebook, graph = cached_graph(problem.read_database(), blueprint.meanings, hops)
    save_graph(graph, folder)
    problem.targets.write_parquet(folder / TARGETS)
    GraphManifest(
        model=model,
        task=source.task,
        database=source.schema,
        codebook=codebook,
        meanings=tuple(sorted(blueprint.meanings)),
        hops=hops,
    ).write(folder)


def prepare_from_folder(
    folder: Path, manifest: GraphManifest, model: str, options: Options
) -> tuple[Problem, Learner]:
    """As `models.prepare`."""

    def refuse(cause: str) -> NoReturn:
        raise RelariumError(f"{cause}. Write the graph again, with --write-graph.")

    try:
        targets = pl.read_parquet(folder / TARGETS, glob=False)
    except (OSError, pl.exceptions.PolarsError):
        refuse(f"{folder / TARGETS} is absent or damaged")
    problem = Problem(manifest.task, targets, lambda: refuse(f"{folder} holds no tables"))
    if model == CONSTANT:
        return problem, Constant()
    from relarium_learner.data.storage import UnreadableGraphError, load_graph
    from relarium_learner.sampling.sampler import Sampler
    from relarium_learner.training.devices import place, prepare_device
    from relarium_learner.training.graph_learner import GraphLearner, hops_needed

    blueprint = find_blueprint(model, options.size)
    hops = hops_needed(blueprint, options)
    if blueprint.meanings != set(manifest.meanings) or bool(hops) != bool(manifest.hops):
        refuse(f"{folder} was written for {manifest.model}, and {model} takes other inputs")
    if hops > manifest.hops:
        refuse(f"{folder} reaches {manifest.hops} hops, and this run needs {hops}")
    try:
        graph = load_graph(folder)
    except UnreadableGraphError as error:
        refuse(str(error))
    feed = Sampler(place(graph, prepare_device()))
    return problem, GraphLearner(blueprint, manifest.codebook, feed, options)
