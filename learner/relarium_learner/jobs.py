"""The results that a site lacks, and the making of one."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

from relarium.client import Client
from relarium.errors import NotFoundError, RelariumError
from relarium.records import Entry
from relarium.task import Task
from relarium_learner.models import MODELS

GRACE_SECONDS = 900
"""How long past its budget a job may run before it counts as stuck."""


class JobError(RelariumError):
    """A job ended without an entry."""


@dataclass(frozen=True)
class Job:
    task: Task
    model: str

    def __hash__(self) -> int:
        return hash((self.task.board, self.task.version, self.model))

    def __str__(self) -> str:
        return f"{self.model} on {self.task.board}"


def open_jobs(client: Client, author: str) -> list[Job]:
    """Those without a ranked entry by `author`: cheap models first, then small datasets."""
    jobs = []
    for dataset in sorted(client.datasets(), key=lambda dataset: dataset.row_count):
        for name in dataset.tasks:
            try:
                task = client.task(dataset.name, name)
                entries = client.board(task).entries
            except NotFoundError:  # It was removed since the list was made.
                continue
            done = {e.model for e in entries if e.author == author and e.provenance.is_ranked}
            jobs += [Job(task, model) for model in MODELS if model not in done]
    return sorted(jobs, key=lambda job: list(MODELS).index(job.model))


def run_job(job: Job, site_url: str, budget: float) -> Entry:
    """In a process of its own, which gives all its memory back and can crash alone."""
    options = [f"--task={job.task.name}", f"--model={job.model}", f"--budget={budget}"]
    arguments = ["train", *options, "--submit", "--json", "--", job.task.dataset]
    try:
        result = subprocess.run(
            [sys.executable, "-P", "-m", "relarium", *arguments],
            env=os.environ | {"RELARIUM_URL": site_url},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=min(budget + GRACE_SECONDS, 1e6),  # A longer wait overflows the system's timer.
        )
    except subprocess.TimeoutExpired:
        raise JobError(f"It was stopped {GRACE_SECONDS} seconds past its budget.") from None
    if result.returncode < 0:
        raise JobError(f"It was killed by signal {-result.returncode}, perhaps for lack of memory.")
    if result.returncode:
        raise JobError(result.stderr.strip().rpartition("\n")[2].removeprefix("Error: "))
    return Entry.model_validate(json.loads(result.stdout)["entry"])
