"""Logs trials to MLflow: one experiment for a task and a model, and one run for each trial."""

import logging
import os
import sqlite3
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sqlalchemy.exc import SQLAlchemyError

from relarium.errors import RelariumError
from relarium.locks import locked
from relarium_learner.tuning.journal import Journal
from relarium_learner.tuning.outcome import Outcome, State

if TYPE_CHECKING:
    from mlflow import MlflowClient

SCHEMES = ("http", "https", "sqlite", "mysql", "postgresql")
PATIENCE = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}
"""MLflow's own would wait for minutes on a server that is down."""
MOST_POINTS = 900
"""Of a curve. MLflow takes a thousand values in one call."""


class Tracker:
    """The journals are the record. What MLflow misses, by a kill or an outage, is sent later."""

    def __init__(
        self, address: str | None, folder: Path, experiment: str, report: Callable[[str], None]
    ) -> None:
        if address is not None and address.partition("://")[0].partition("+")[0] not in SCHEMES:
            raise RelariumError(
                "--tracking takes an address such as http://HOST or sqlite:///FILE."
            )
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # Read when MLflow is imported.
        os.environ.update(PATIENCE | {n: v for n, v in os.environ.items() if n in PATIENCE})
        self._report, self._is_down = report, False
        with _refusing():
            self._client = _client(address or _own_store(folder))
            found = self._client.get_experiment_by_name(experiment)
            if found and found.lifecycle_stage != "active":
                raise RelariumError(
                    f"The MLflow experiment {experiment} is deleted. Restore it, or choose "
                    "another --tracking or --folder."
                )
            self._experiment = (
                found.experiment_id if found else self._client.create_experiment(experiment)
            )

    def catch_up(self, journal: Journal) -> None:
        from mlflow.entities import ViewType

        with _refusing():
            runs = self._client.search_runs(
                [self._experiment], f"tags.search = '{journal.name}'", ViewType.ALL, 50_000
            )
            for run in runs:
                if run.info.status == "RUNNING":
                    self._client.set_terminated(run.info.run_id, "KILLED")
        logged = {run.data.tags["trial"] for run in runs if run.info.status == "FINISHED"}
        for outcome in journal.finished():
            if str(outcome.number) not in logged:
                self.log(journal, outcome)

    def log(self, journal: Journal, outcome: Outcome) -> None:
        if self._is_down or outcome.state is State.LATE:
            return
        try:
            with _refusing():
                self._log(journal, outcome)
        except RelariumError:
            self._is_down = True
            self._report(
                "MLflow stopped answering. Run the same command again to send it the rest."
            )

    def _log(self, journal: Journal, outcome: Outcome) -> None:
        from mlflow.entities import Metric, Param

        now = int(time.time() * 1000)
        tags = {
            "search": journal.name,
            "fold": outcome.fold,
            "trial": outcome.number,
            "state": outcome.state.value,
            "node": outcome.node,
            **({"error": outcome.error[:1000]} if outcome.error else {}),
        }
        name = f"fold {outcome.fold}, trial {outcome.number}"
        began = now - int(outcome.seconds * 1000)
        run = self._client.create_run(self._experiment, began, tags, name).info.run_id
        settings = outcome.choice.settings() | {"fan_out": list(outcome.fan_out)}
        curve = outcome.curve[:: len(outcome.curve) // MOST_POINTS + 1]
        metrics = [Metric("validation_loss", loss, now, step) for step, loss in curve]
        if curve:
            metrics.append(Metric("best_validation_loss", outcome.loss, now, outcome.steps))
        self._client.log_batch(run, metrics, [Param(n, str(v)) for n, v in settings.items()])
        self._client.set_terminated(run, "FINISHED" if outcome.is_finished else "FAILED", now)


def _client(address: str) -> "MlflowClient":
    from mlflow import MlflowClient

    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # Its warnings may quote the address.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    return MlflowClient(address)


def _own_store(folder: Path) -> str:
    """Made aside and then copied in: MLflow cannot open a store that a kill left half made."""
    store = folder.absolute() / "mlflow.db"
    with locked(store.with_suffix(".lock")):
        if not store.exists():
            with tempfile.TemporaryDirectory() as scratch:
                _client(f"sqlite:///{scratch}/mlflow.db")
                draft = store.with_suffix(".draft")
                draft.unlink(missing_ok=True)
                with closing(sqlite3.connect(f"{scratch}/mlflow.db")) as made:
                    made.execute("VACUUM INTO ?", [str(draft)])
                draft.replace(store)
    return f"sqlite:///{quote(str(store), safe='/ ')}"


@contextmanager
def _refusing() -> Iterator[None]:
    """The error's own text is left out, as it may hold the address with its password."""
    from mlflow.exceptions import MlflowException

    try:
        yield
    except (MlflowException, SQLAlchemyError, ImportError, ValueError) as error:
        kind = type(error.__context__ or error).__name__
        raise RelariumError(
            f"MLflow cannot use its store ({kind}). Check --tracking and its server, or choose "
            "another --folder."
        ) from None
