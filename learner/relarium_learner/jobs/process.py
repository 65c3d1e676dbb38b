"""Runs a job in a process of its own, which gives all its memory back and can crash alone."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from threading import Event

from relarium.errors import RelariumError
from relarium.records import Entry, Job
from relarium_learner.jobs.memory import resident_bytes, spell

GRACE_SECONDS = 300
LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Budget:
    seconds: float
    memory: int
    grace: float = GRACE_SECONDS
    """How long past `seconds` a job may run before it counts as stuck."""


class JobError(RelariumError):
    """A job ended without an entry."""

    def __init__(self, cause: str, traceback: str = "") -> None:
        super().__init__(cause)
        self.traceback = traceback
        """For the learner's own log only."""


def run_job(job: Job, site_url: str, budget: Budget, cancelled: Event) -> Entry:
    options = [f"--task={job.task}", f"--model={job.model}", f"--budget={budget.seconds}"]
    arguments = ["train", *options, "--submit", "--json", "--", job.dataset]
    with TemporaryFile("w+") as output, TemporaryFile("w+", errors="replace") as log:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "relarium_learner.jobs.tether", *arguments],
            env=os.environ | {"RELARIUM_URL": site_url},
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=log,
            process_group=0,
        ) as process:
            try:
                _guard(process, budget, cancelled)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            log.seek(0)
            raise _failure(process.returncode, log.read())
        output.seek(0)
        try:  # A user's own model may have printed lines before it.
            return Entry.model_validate(json.loads(output.readlines()[-1])["entry"])
        except (LookupError, TypeError, ValueError):
            raise JobError("It ended without a result.") from None


def _guard(process: subprocess.Popen[bytes], budget: Budget, cancelled: Event) -> None:
    deadline = time.monotonic() + budget.seconds + budget.grace
    while process.poll() is None:
        if resident_bytes(process.pid) > budget.memory:
            raise JobError(
                f"It was stopped at its memory budget of {spell(budget.memory)}. Raise --memory."
            )
        if time.monotonic() > deadline:
            raise JobError(
                f"It was stopped {budget.grace:g} seconds past its time budget of "
                f"{budget.seconds:g}. Raise --budget."
            )
        if cancelled.wait(LOOK_SECONDS):
            raise JobError("It was cancelled.")


def _failure(status: int, log: str) -> JobError:
    if status == -signal.SIGKILL:
        return JobError("It was killed, perhaps because the machine ran out of memory.")
    if status < 0:
        return JobError(f"It was ended by signal {-status}.")
    _, start, rest = log.rpartition("Traceback (most recent call last):")
    if refusals := re.findall(r"^Error: (.*)", rest, re.MULTILINE):
        return JobError(refusals[-1])
    # An unforeseen error's message may hold anything, so only its kind is made public.
    if start and (kind := re.search(r"^\w[\w.]*", rest, re.MULTILINE)):
        cause = f"It crashed with {kind[0]}. The learner's log has the traceback."
        return JobError(cause, (start + rest).strip())
    return JobError(f"It ended with status {status}.")
