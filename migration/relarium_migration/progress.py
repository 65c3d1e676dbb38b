"""Shows what long work is doing: a live line on a terminal, else a line now and then."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

Progress = Callable[[str], None]

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_of(name: str) -> Iterator[Progress]:
    console = Console(stderr=True)
    if console.is_terminal:
        with console.status(Text(name)) as status:
            yield lambda doing: status.update(Text(f"{name}: {doing}"))
        return
    last = time.monotonic()

    def log(doing: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{name}: {doing}", file=sys.stderr, flush=True)

    yield log
