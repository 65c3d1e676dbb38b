"""Sessions that work side by side, each on a thread of its own."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from sqlalchemy import URL

from relarium.sql.connect import Session, connect, query
from relarium_migration.dump.verdicts import MOST_WARNINGS

LANES = min(os.cpu_count() or 1, 6) + 1  # One is mostly waiting for the disk.

Job = Future[None]


def loading_session(url: URL, local_infile: bool = False) -> Session:
    """Rows are kept even where they break a CHECK, or where their parent is yet to come."""
    session = connect(url, local_infile)
    query(
        session,
        "SET foreign_key_checks = 0, check_constraint_checks = 0, innodb_strict_mode = 0,"
        " innodb_lock_wait_timeout = 86400, wait_timeout = 604800,"
        f" max_error_count = {MOST_WARNINGS}",
    )
    query(session, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
    return session


class Lanes:
    def __init__(self, url: URL) -> None:
        self._url = url
        self._pool = ThreadPoolExecutor(LANES)
        self._local = threading.local()
        self._jobs: list[Job] = []

    def submit(self, mode: str, work: Callable[[Session], None], after: list[Job]) -> Job:
        """Run `work` once the jobs `after` are done, in a session that has run the SET `mode`.

        It waits while the queue is full, which bounds the memory that a dump can take.
        """
        self._wait_for(LANES + 1)
        job = self._pool.submit(self._run, mode, work, after)
        self._jobs.append(job)
        return job

    def drain(self) -> None:
        self._wait_for(0)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _wait_for(self, most: int) -> None:
        while True:
            for job in [job for job in self._jobs if job.done()]:
                job.result()
                self._jobs.remove(job)
            if len(self._jobs) <= most:
                return
            wait(self._jobs, return_when=FIRST_COMPLETED)

    def _run(self, mode: str, work: Callable[[Session], None], after: list[Job]) -> None:
        for job in after:
            job.result()
        if not hasattr(self._local, "session"):
            # No statement of the dump's runs here but INSERTs of constants.
            self._local.session = loading_session(self._url, local_infile=True)
        query(self._local.session, mode)
        work(self._local.session)
