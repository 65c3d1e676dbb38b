"""Ends a local Ray's processes when this one ends, however it does.

Ray sees to most of them itself, but its agents spend a minute on telling the dead head about it.
"""

import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

import psutil


def descendants() -> set[int]:
    return {process.pid for process in psutil.Process().children(recursive=True)}


def reaper(pids: Iterable[int]) -> subprocess.Popen[bytes]:
    """It acts when its input closes: at the end of a `with` block, or when this process dies."""
    command = [sys.executable, "-m", __name__, *map(str, pids)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )


def _reap(pids: Iterable[int]) -> None:
    processes = []  # Known by their starting times too, so a reused number is safe.
    for pid in pids:
        with suppress(psutil.Error):
            processes.append(psutil.Process(pid))
    sys.stdin.read()
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


if __name__ == "__main__":
    _reap(map(int, sys.argv[1:]))
