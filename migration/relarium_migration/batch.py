"""Publishes several datasets, so that one bad source does not stop the others."""

import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pymysql

from relarium.errors import RelariumError, first_few
from relarium_migration.declaration import Declaration
from relarium_migration.dump.errors import SeveralDatabasesError
from relarium_migration.history import META, Heritage
from relarium_migration.pipeline import Publisher
from relarium_migration.source import Source


@dataclass(frozen=True)
class Job:
    declaration: Declaration
    source: Source


@dataclass
class Batch:
    publisher: Publisher
    heritage: dict[str, Heritage] = field(default_factory=dict)
    _published: int = 0
    _unchanged: int = 0
    _failures: dict[str, str] = field(default_factory=dict)

    def import_meta(self, source: Source) -> None:
        def work() -> None:
            self.heritage = self.publisher.import_meta(source)
            scores = sum(len(heritage.history.scores) for heritage in self.heritage.values())
            print(f"Imported {META}: {len(self.heritage)} descriptions, {scores} historic scores")

        self._attempt(META, work, is_alone=False)

    def run(self, jobs: Sequence[Job]) -> None:
        """Raises at the end if anything failed."""
        for job in jobs:
            self._attempt(job.declaration.name, partial(self._publish, job), len(jobs) == 1)
        failed = self._failures
        summary = f"{self._published} published, {self._unchanged} unchanged, {len(failed)} failed"
        if failed:
            raise RelariumError(f"{summary}: {first_few(failed, 30)}.")
        if len(jobs) > 1:
            print(f"{summary}.")

    def _attempt(self, name: str, work: Callable[[], None], is_alone: bool) -> None:
        try:
            try:
                work()
            except SeveralDatabasesError:  # The source has divided its dump by now.
                work()
        except Exception as error:  # Even a fault of ours must not stop the other datasets.
            self._failures[name] = line = f"{name} failed: {_cause(error)}"
            if is_alone:
                raise RelariumError(line) from None
            print(line, file=sys.stderr, flush=True)

    def _publish(self, job: Job) -> None:
        name, started = job.declaration.name, time.monotonic()
        dataset = self.publisher.publish(job.declaration, job.source)
        if dataset is None:
            self._unchanged += 1
            print(f"{name} is unchanged.", flush=True)
            return
        self._published += 1
        tasks = f", task {', '.join(dataset.tasks)}" if dataset.tasks else ""
        size = f"{dataset.table_count} tables, {dataset.row_count:,} rows"
        headline = f"Published {name}: {size}{tasks} ({time.monotonic() - started:.1f} s)"
        print("\n  ".join([headline, *dataset.notes]), flush=True)


def _cause(error: Exception) -> str:
    if isinstance(error, RelariumError | OSError):
        return str(error)
    if isinstance(error, pymysql.MySQLError):
        return f"MariaDB: {error.args[-1]}"
    place = traceback.extract_tb(error.__traceback__)[-1]
    text = " ".join(str(error).split())
    where = f"{Path(place.filename).name}:{place.lineno}"
    return f"an unexpected {type(error).__name__} in {where}: {text}"
