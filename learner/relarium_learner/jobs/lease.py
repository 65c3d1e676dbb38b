"""Keeps a job's lease from running out."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from relarium.api import Api
from relarium.client import UnreachableError
from relarium.errors import RelariumError
from relarium.records import Job, JobState

RENEWALS_A_LEASE = 6


@contextmanager
def renewing(site_url: str, job: Job) -> Iterator[Event]:
    """The event is set if the site refuses: the task has changed, or the job is another's now.

    A thread renews, so that a slow site does not hold up the watch on the job's memory.
    """
    lost, ended = Event(), Event()
    seconds = round((job.expires_at - job.started_at).total_seconds())

    def renew() -> None:
        with Api(site_url) as api:
            while not ended.wait(seconds / RENEWALS_A_LEASE):
                try:
                    api.update_job(job, JobState.RUNNING, seconds=seconds)
                except UnreachableError:
                    continue
                except RelariumError:
                    return lost.set()
        return None

    Thread(target=renew, daemon=True).start()
    try:
        yield lost
    finally:
        ended.set()
