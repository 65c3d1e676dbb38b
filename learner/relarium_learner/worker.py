"""Works through a site's open jobs, once or for as long as it is left running."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NoReturn

from relarium.api import Api
from relarium.client import UnreachableError
from relarium.errors import RelariumError, first_few
from relarium.records import Entry, Job, JobState
from relarium.settings import load_settings
from relarium.sql.connect import DatabaseError, connect
from relarium_learner.jobs.cause import public_cause
from relarium_learner.jobs.lease import renewing
from relarium_learner.jobs.memory import spell
from relarium_learner.jobs.process import Budget, JobError, run_job
from relarium_learner.site import guest_url

NICENESS = 10
IDLE_SECONDS = 5
OUTAGE_SECONDS = 2
_OUTAGES = (UnreachableError, DatabaseError)


def work(
    models: Sequence[str], budget: Budget, report: Callable[[str], None], watch: bool, retry: bool
) -> None:
    os.nice(NICENESS)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Under nohup.
            # Leaving by an exception ends the job and gives it back. A stop is how a watch ends.
            signal.signal(number, lambda caught, _: sys.exit(0 if watch else 128 + caught))
    worker = Worker(models, budget, report, retry)
    if watch:
        worker.watch()
    while worker.take_job():
        pass
    if worker.failures:
        raise RelariumError(
            f"These jobs failed: {first_few(worker.failures)}. They are skipped until --retry."
        )
    report(worker.summary())


class Worker:
    def __init__(
        self, models: Sequence[str], budget: Budget, report: Callable[[str], None], retry: bool
    ) -> None:
        self._models, self._budget, self._report, self._retry = models, budget, report, retry
        self._interrupted: Job | None = None
        """One that is still to be given back."""
        self.failures: list[str] = []

    def take_job(self) -> bool:
        """Run the cheapest open job, and say whether there was one."""
        with Api() as api:
            _check_guest_sql(api)
            self._give_back(api)
            if self._retry:
                self._report(f"Failed jobs that are open again: {api.retry_jobs(self._models):,}.")
                self._retry = False
            if (job := api.claim_job(self._models)) is None:
                return False
            self._interrupted = job
            try:
                self._run(api, job)
                self._interrupted = None
            finally:
                with suppress(UnreachableError):
                    self._give_back(api)
        return True

    def watch(self) -> NoReturn:
        said = ""
        while True:
            try:
                while self.take_job():
                    said = ""
                state, pause = "Nothing to do. Watching for new datasets.", IDLE_SECONDS
            except _OUTAGES as error:
                state, pause = f"Waiting for the site. {error}", OUTAGE_SECONDS
            if state != said:
                self._report(said := state)
            time.sleep(pause)

    def summary(self) -> str:
        with Api() as api:
            author = api.check_token()
            jobs = [job for job in api.jobs() if job.model in self._models]
        running = [str(job) for job in jobs if job.state is JobState.RUNNING]
        failed = [str(job) for job in jobs if job.state is JobState.FAILED and job.author == author]
        line = "Nothing is left to do."
        if running:
            line += f" Other learners hold {first_few(running)}."
        if failed:
            line += f" These failed earlier, and are skipped until --retry: {first_few(failed)}."
        return line

    def _run(self, api: Api, job: Job) -> None:
        budget = self._budget
        self._report(f"Training {job}, within {budget.seconds:g} s and {spell(budget.memory)}.")
        try:
            with renewing(api.url, job) as lost:
                entry = run_job(job, api.url, budget, lost)
        except JobError as error:
            self._fail(api, job, error)
        else:
            self._report(f"Scored {job}: {_scores(entry)}, {entry.url}")
            _end(api, job, JobState.DONE)

    def _fail(self, api: Api, job: Job, error: JobError) -> None:
        _check_guest_sql(api)  # An outage is not the job's fault.
        if refusal := _end(api, job, JobState.FAILED, public_cause(str(error), load_settings())):
            return self._report(f"Dropping {job}: {refusal}")
        self.failures.append(str(job))
        return self._report(f"Skipping {job}: {error}\n{error.traceback}".strip())

    def _give_back(self, api: Api) -> None:
        if self._interrupted is not None:
            _end(api, self._interrupted, JobState.WAITING)
            self._interrupted = None


def _end(api: Api, job: Job, state: JobState, cause: str = "") -> str | None:
    """The site's reason, if the job is no longer this learner's to end."""
    try:
        api.update_job(job, state, cause)
    except UnreachableError:
        raise
    except RelariumError as error:
        return str(error)
    return None


def _check_guest_sql(api: Api) -> None:
    """Or a learner that cannot reach the rows would record every job as failed."""
    connect(guest_url(api)).close()


def _scores(entry: Entry) -> str:
    return ", ".join(f"{metric} {value:.4g}" for metric, value in entry.metrics.items())
