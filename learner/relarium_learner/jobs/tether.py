"""`relarium`, in a process group that ends when its standard input does.

The worker holds the other end of that pipe, and the system closes it however the worker dies.
"""

import os
import signal
from contextlib import suppress
from pathlib import Path
from threading import Thread

from relarium.cli import main


def _end_with_worker() -> None:
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    Thread(target=_end_with_worker, daemon=True).start()
    with suppress(OSError):  # If Linux runs out of memory, it is to end this and not the site.
        Path("/proc/self/oom_score_adj").write_text("1000")
    main()
