"""Works through a site's open jobs, once or for as long as it is left running."""

import os
import signal
import sys
import time
from collections import Counter
from typing import NoReturn

from relarium.client import Client, UnreachableError
from relarium.errors import RelariumError, first_few
from relarium_learner.evaluation import Report
from relarium_learner.jobs import Job, JobError, open_jobs, run_job

NICENESS = 10
IDLE_SECONDS = 5
OUTAGE_SECONDS = 2
ATTEMPTS_WHEN_WATCHING = 2


def work(budget: float, watch: bool, report: Report) -> None:
    os.nice(NICENESS)
    for number in (signal.SIGINT, signal.SIGTERM):
        # Leaving by an exception makes `subprocess.run` kill the job. A stop is how a watch ends.
        signal.signal(number, lambda caught, _: sys.exit(0 if watch else 128 + caught))
    worker = Worker(budget, ATTEMPTS_WHEN_WATCHING if watch else 1, report)
    if watch:
        worker.watch()
    while worker.take_job():
        pass
    if worker.failures:
        raise RelariumError(f"These jobs failed: {first_few(map(str, worker.failures))}.")
    report("Every task has a result from every model.")


class Worker:
    def __init__(self, budget: float, attempts: int, report: Report) -> None:
        self._budget, self._attempts, self._report = budget, attempts, report
        self.failures: Counter[Job] = Counter()
        """A job names its task's version, so a dataset that is published anew starts afresh."""

    def take_job(self) -> bool:
        """Run the cheapest open job, and say whether there was one.

        Jobs are listed anew each time, so that a new small dataset need not wait for large ones.
        """
        with Client() as client:
            jobs = open_jobs(client, client.check_token())
            job = min(jobs, key=self.failures.__getitem__, default=None)
            if job is None or self.failures[job] >= self._attempts:
                return False
            self._report(f"Training {job}.")
            try:
                entry = run_job(job, client.url, self._budget)
            except JobError as error:
                client.connection()  # This raises in an outage, which is not the job's fault.
                self.failures[job] += 1
                is_final = self.failures[job] == self._attempts
                self._report(f"{'Skipping' if is_final else 'Postponing'} {job}: {error}")
            else:
                metric = job.task.metric
                self._report(f"Scored {job}: {metric} {entry.metrics[metric]:.6g}, {entry.url}")
        return True

    def watch(self) -> NoReturn:
        said = ""
        while True:
            try:
                while self.take_job():
                    said = ""
                state, pause = "Nothing to do. Watching for new datasets.", IDLE_SECONDS
            except UnreachableError as error:
                state, pause = f"Waiting for the site. {error}", OUTAGE_SECONDS
            if state != said:
                self._report(said := state)
            time.sleep(pause)
