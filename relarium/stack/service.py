"""One child of `relarium up`, which is started again when it dies."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

GRACE_SECONDS = 10
STEADY_SECONDS = 60
"""A child that has run for this long is taken to have been well."""
MOST_RESTARTS = 5
"""In a row, of a child that never got steady."""


class Service:
    def __init__(self, name: str, module: Sequence[str], environment: Mapping[str, str]) -> None:
        """`module` is a Python module's name, with its arguments."""
        self.name, self._environment = name, environment
        self._command = [sys.executable, "-P", "-m", *module]
        self._restarts = 0

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE_SECONDS)
        self._clear()

    def keep_running(self) -> bool:
        """False once it has died too often."""
        if (status := self.process.poll()) is None:
            return True
        is_steady = time.monotonic() - self._started > STEADY_SECONDS
        self._restarts = 1 if is_steady else self._restarts + 1
        if self._restarts > MOST_RESTARTS:
            return False
        print(f"{self.name} stopped with status {status}, and starts again.", file=sys.stderr)
        self._clear()
        self._start()
        return True

    def _start(self) -> None:
        self.process = subprocess.Popen(
            self._command, env=self._environment, stdin=subprocess.PIPE, start_new_session=True
        )
        self._started = time.monotonic()

    def _clear(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)  # Its own children go with it.
        self.process.communicate()
