"""Runs an agenda on Ray Tune. Import it only inside `cluster.connected`."""

import logging
import math
import os
import tempfile
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import ray
from ray import tune
from ray.tune.search import Searcher

from relarium.errors import RelariumError
from relarium_learner.problem import Split
from relarium_learner.tuning.agenda import Agenda
from relarium_learner.tuning.cluster import Cluster, Division, divide
from relarium_learner.tuning.order import Order
from relarium_learner.tuning.outcome import Outcome, State

if TYPE_CHECKING:
    from relarium_learner.tuning.sharing import SharedGraph

GRACE_SECONDS = 2
"""A trial ends itself when the search closes. One that has not by now is stopped."""


def division(cluster: Cluster, agenda: Agenda) -> Division:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    return divide(nodes, min(agenda.width, cluster.workers or agenda.width), cluster.trials_per_gpu)


def run_agenda(
    agenda: Agenda,
    shares: Division,
    shared: "SharedGraph",
    splits: Mapping[int, Split],
    tell: Callable[[Outcome], None],
) -> None:
    """All folds are one experiment, since Tune keeps its workers only within one."""
    if not (count := len(agenda.waiting())):
        return
    os.environ.update(
        TUNE_MAX_PENDING_TRIALS_PG=str(shares.workers),  # Or workers would start one by one.
        RAY_AIR_NEW_OUTPUT="0",  # The new output prints even at verbosity 0.
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_FORCE_TRIAL_CLEANUP_S="1",
    )
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    # A trial fetches the split of its own fold alone: the others hold that fold's labels.
    stored = {fold: ray.put(split) for fold, split in splits.items()}
    trainable = tune.with_parameters(_trial, graph=[ray.put(shared)], splits=stored)
    seconds = agenda.allowance.seconds_left + GRACE_SECONDS
    with tempfile.TemporaryDirectory(prefix="relarium-tune-") as scratch:
        tuner = tune.Tuner(
            tune.with_resources(trainable, {"cpu": 1, "gpu": shares.gpu}),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(agenda, shares.workers, tell),
                num_samples=count,
                time_budget_s=seconds if math.isfinite(seconds) else None,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig("search", scratch, verbose=0),
        )
        try:
            tuner.fit()
        except (tune.TuneError, ray.exceptions.RayError) as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise RelariumError(
                f"The search broke off: {cause}. Run the same command again to resume it."
            ) from None


def _trial(config: dict[str, Order], graph: list[Any], splits: dict[int, Any]) -> dict[str, str]:
    order = config["order"]
    try:
        from relarium_learner.tuning.trial import run_trial

        outcome = run_trial(order, ray.get(graph[0]), ray.get(splits[order.fold]))
    except Exception as error:  # One point of the space may fail, and the search goes on.
        outcome = order.unfinished(State.FAILED, f"{type(error).__name__}: {error}")
    node, gpus = ray.get_runtime_context().get_node_id(), tuple(map(str, ray.get_gpu_ids()))
    return {"outcome": outcome.model_copy(update={"node": node, "gpus": gpus}).model_dump_json()}


class _Searcher(Searcher):
    """Ray's own `OptunaSearch` has one study, whose advice depends on the order of results."""

    def __init__(self, agenda: Agenda, workers: int, tell: Callable[[Outcome], None]) -> None:
        super().__init__()
        self._agenda, self._workers, self._tell = agenda, workers, tell
        self._orders: dict[str, Order] = {}

    def suggest(self, trial_id: str) -> Any:
        if (order := self._agenda.start(self._workers)) is None:
            return None if self._agenda.waiting() else Searcher.FINISHED
        self._orders[trial_id] = order
        return {"order": order}

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        if (order := self._orders.pop(trial_id, None)) is None:
            return
        if result and "outcome" in result:
            outcome = Outcome.model_validate_json(result["outcome"])
        elif error:
            outcome = order.unfinished(State.FAILED, "Its worker died, perhaps out of memory.")
        else:
            outcome = order.unfinished(State.LATE)
        self._agenda.close(outcome)
        self._tell(outcome)

    def save(self, checkpoint_path: str) -> None:
        """Tune asks for this, but the journals hold all that a later run needs."""

    def __getstate__(self) -> dict[str, Any]:
        """Tune also pickles its settings, and `tell` holds open connections."""
        return vars(self) | {"_tell": None}
