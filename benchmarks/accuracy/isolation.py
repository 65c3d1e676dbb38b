"""Runs a peer with no network, and for a limited time."""

import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.accuracy.plan import RESULT_FILE, SPLITS_FILE
from benchmarks.peers import ROOT, install
from relarium_learner.problem import Split

REQUIREMENTS = (
    "getml==1.5.1",
    "featuretools==1.31.0",
    "lightgbm==4.7.*",
    "pandas==2.2.*",
    "pyarrow",
    "setuptools<81",  # Featuretools imports pkg_resources.
)
# The namespace of processes makes getML's engine end with the peer that started it.
ISOLATED = (
    *("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"),
    *("sh", "-c", 'ip link set lo up && exec "$@"', "sh"),
)
START_SECONDS = 5
"""Granted for imports and for the start of getML's engine."""
PATIENCE = 3
"""A peer that waits for ever uses no CPU, so the clock ends it at this multiple of its limit."""
TIMED_OUT = "timed out"


class PeerError(Exception):
    """The peer crashed or ran out of time."""


def write_splits(splits: Sequence[Split], folder: Path) -> None:
    arrays: dict[str, Any] = {"folds": [split.fold for split in splits]}
    for split in splits:
        arrays[f"rows{split.fold}"] = split.training_rows
        arrays[f"labels{split.fold}"] = split.training_labels.astype(
            int if split.classes else float
        )
        arrays[f"tested{split.fold}"] = split.tested_rows
    np.savez(folder / SPLITS_FILE, **arrays)


def run_peer(job: str, peer: str, folder: Path, seconds: float) -> dict[str, Any]:
    """What `benchmarks.accuracy.peer` finds on the database and the splits in `folder`."""
    python = install("tabular", *REQUIREMENTS) / "python"
    command = [str(python), "-m", "benchmarks.accuracy.peer", job, peer, str(folder)]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} if job == "predict" else {}
    run_isolated(command, folder, seconds + START_SECONDS, threads)
    with np.load(folder / RESULT_FILE) as result:
        return dict(result)


def run_isolated(command: Sequence[str], home: Path, seconds: float, more: dict[str, str]) -> None:
    """`seconds` are of CPU, so that a busy machine costs a peer nothing."""
    if shutil.which("unshare") is None or subprocess.run([*ISOLATED, "true"]).returncode:
        raise SystemExit(
            "getML's engine reports its use, so the peers run only in a network namespace. "
            "Use Linux with `unshare` and `ip`, and allow user namespaces."
        )
    environment = os.environ | more | {"HOME": str(home)}
    log, deadline = home / "log", time.monotonic() + PATIENCE * seconds
    with log.open("wb") as output:
        process = psutil.Popen(
            [*ISOLATED, *command], cwd=ROOT, env=environment, stdout=output, stderr=output
        )
    try:
        while process.poll() is None:
            if _cpu_seconds(process) > seconds or time.monotonic() > deadline:
                raise PeerError(TIMED_OUT)
            time.sleep(0.25)
    finally:
        if process.poll() is None:
            process.kill()
            process.wait()
    if process.returncode:
        lines = log.read_text(errors="replace").strip().splitlines()
        raise PeerError(f"crashed: {lines[-1] if lines else process.returncode}")


def _cpu_seconds(process: psutil.Process) -> float:
    total = 0.0
    with suppress(psutil.NoSuchProcess):
        for child in process.children(recursive=True):
            total += sum(child.cpu_times()[:4])
    return total
