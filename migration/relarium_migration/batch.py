"""Publishes several datasets, so that one bad source does not stop the others."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pymysql

from relarium.errors import RelariumError, first_few
from relarium.records import Dataset
from relarium_migration.declaration import Declaration
from relarium_migration.pipeline import Publisher
from relarium_migration.source import Source


@dataclass(frozen=True)
class Job:
    declaration: Declaration
    source: Callable[[], Source]
    """Called in the job's turn, since it may download or unpack."""


def run_jobs(publisher: Publisher, jobs: Sequence[Job]) -> None:
    """Raises at the end if any job failed."""
    failed, unchanged = [], 0
    for job in jobs:
        name, started = job.declaration.name, time.monotonic()
        try:
            dataset = publisher.publish(job.declaration, job.source())
        except (RelariumError, OSError, pymysql.MySQLError) as error:
            cause = f"MariaDB: {error.args[-1]}" if isinstance(error, pymysql.MySQLError) else error
            if len(jobs) == 1:
                raise RelariumError(f"{name} was not published: {cause}") from None
            print(f"{name} was not published: {cause}", file=sys.stderr, flush=True)
            failed.append(name)
        else:
            unchanged += dataset is None
            print(_report(name, dataset, time.monotonic() - started), flush=True)
    published = len(jobs) - len(failed) - unchanged
    summary = f"{published} published, {unchanged} unchanged, {len(failed)} failed"
    if failed:
        raise RelariumError(f"{summary}: {first_few(failed, 30)}.")
    if len(jobs) > 1:
        print(f"{summary}.")


def _report(name: str, dataset: Dataset | None, seconds: float) -> str:
    if dataset is None:
        return f"{name} is unchanged."
    tasks = f", task {', '.join(dataset.tasks)}" if dataset.tasks else ""
    facts = f"{dataset.table_count} tables, {dataset.row_count:,} rows{tasks} ({seconds:.1f} s)"
    return "\n  ".join([f"Published {name}: {facts}", *dataset.notes])
