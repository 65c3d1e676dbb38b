"""Calls to a site's REST API."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from relarium.errors import NotFoundError, RelariumError
from relarium.local.cache import UnreachableError
from relarium.payload import Predictions, payload
from relarium.records import LEASE_SECONDS, Connection, Dataset, Entry, Job, JobState, Retried
from relarium.schema import Schema
from relarium.settings import load_settings
from relarium.standings import Board
from relarium.task import Task

T = TypeVar("T")


class Api:
    """One method for each route."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        settings = load_settings()
        self.url = (url or settings.site_url).rstrip("/")
        self._token = token or settings.read_token()
        self._http = httpx.Client(timeout=httpx.Timeout(120, connect=10))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def datasets(self) -> list[Dataset]:
        return self._parse(list[Dataset], self._send("GET", "datasets"))

    def dataset(self, name: str) -> Dataset:
        return self._parse(Dataset, self._send("GET", "datasets", name))

    def schema(self, dataset: str) -> Schema:
        return self._parse(Schema, self._send("GET", "datasets", dataset, "schema"))

    def task(self, dataset: str, task: str = "main") -> Task:
        return self._parse(Task, self._send("GET", "datasets", dataset, "tasks", task))

    def folds(self, task: Task) -> bytes:
        """The task's `folds.csv`."""
        return self._send("GET", *_route(task), "folds.csv", version=task.version).content

    def board(self, task: Task) -> Board:
        return self._parse(Board, self._send("GET", *_route(task), "scores", version=task.version))

    def connection(self) -> Connection:
        return self._parse(Connection, self._send("GET", "connection"))

    def check_token(self) -> str:
        """The author that the token names. Call it to fail before the work, rather than after."""
        return str(self._parse(dict[str, Any], self._send("GET", "token", signed=True))["name"])

    def submit(
        self,
        dataset: str | Task,
        predictions: Predictions,
        *,
        model: str,
        task: str = "main",
        version: str | None = None,
        seed: int | None = None,
        links: Sequence[str] = (),
        settings: Mapping[str, Any] | str | None = None,
        seconds: float | None = None,
        hardware: str | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> Entry:
        """Have predictions scored. A `Task` in place of a name brings its own name and version."""
        if isinstance(dataset, Task):
            task, version, dataset = dataset.name, dataset.version, dataset.dataset
        response = self._send(
            "POST",
            *("datasets", dataset, "tasks", task, "predictions"),
            signed=True,
            body=payload(predictions),
            model=model,
            version=version,
            seed=seed,
            link=links,
            settings=_as_json(settings),
            seconds=seconds,
            hardware=hardware,
            details=_as_json(details),
        )
        return self._parse(Entry, response)

    def withdraw(self, entry: Entry | int) -> None:
        number = entry.id if isinstance(entry, Entry) else entry
        self._send("DELETE", "entries", str(number), signed=True)

    def jobs(self, board: str | None = None) -> list[Job]:
        """Those that run or have failed."""
        return self._parse(list[Job], self._send("GET", "jobs", board=board))

    def claim_job(self, models: Sequence[str], seconds: int = LEASE_SECONDS) -> Job | None:
        """The first of `models` that some task lacks, on the smallest such dataset."""
        response = self._tell("POST", "jobs", "claim", models=list(models), seconds=seconds)
        return self._parse(Job, response) if response.content else None

    def update_job(
        self, job: Job, state: JobState, cause: str = "", seconds: int = LEASE_SECONDS
    ) -> Job:
        """`RUNNING` renews the lease, and the other states end it."""
        change = {"lease": job.lease, "state": state, "cause": cause, "seconds": seconds}
        return self._parse(Job, self._tell("PATCH", "jobs", str(job.id), **change))

    def retry_jobs(self, models: Sequence[str]) -> int:
        """Open this token's failed jobs again, and count them."""
        return self._parse(Retried, self._tell("POST", "jobs", "retry", models=list(models))).jobs

    def _tell(self, method: str, *path: str, **fields: Any) -> httpx.Response:
        return self._send(method, *path, signed=True, body=json.dumps(fields).encode())

    def _address(self, *path: str) -> str:
        return "/".join([self.url, "api/v1", *(quote(part, safe="") for part in path)])

    def _send(
        self, method: str, *path: str, signed: bool = False, body: bytes | None = None, **given: Any
    ) -> httpx.Response:
        query = {name: value for name, value in given.items() if value is not None}
        headers = {"Content-Type": "application/octet-stream"} if body is not None else {}
        if signed:
            if not (self._token and self._token.isascii() and self._token.isprintable()):
                raise RelariumError(
                    "Submitting needs a token. Get one with `relarium token create NAME` on the "
                    "site's host, and set RELARIUM_TOKEN to it."
                )
            headers["Authorization"] = f"Bearer {self._token}"
        url = self._address(*path)
        try:
            response = self._http.request(method, url, params=query, content=body, headers=headers)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise UnreachableError(
                f"Cannot reach the site at {self.url} ({error}). "
                "Start it with `relarium up`, or set RELARIUM_URL."
            ) from None
        if not response.is_success:
            raise self._refusal(response)
        return response

    def _refusal(self, response: httpx.Response) -> RelariumError:
        try:
            detail = str(response.json()["detail"])
        except (ValueError, KeyError, TypeError):
            detail = f"{self.url} answered with status {response.status_code}. Check RELARIUM_URL."
        if response.status_code == httpx.codes.NOT_FOUND:
            return NotFoundError(detail)
        return UnreachableError(detail) if response.is_server_error else RelariumError(detail)

    def _parse(self, shape: type[T], response: httpx.Response) -> T:
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise RelariumError(f"{self.url} is not a Relarium site. Check RELARIUM_URL.") from None


def _as_json(value: Mapping[str, Any] | str | None) -> str | None:
    if value is None or isinstance(value, str):
        return value
    # A grid of settings often holds NumPy's numbers, or paths.
    return json.dumps(dict(value), default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def _route(task: Task) -> tuple[str, ...]:
    return "datasets", task.dataset, "tasks", task.name
