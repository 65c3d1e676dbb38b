"""`relarium`, in a process group that ends when its standard input does.

The parent holds the other end of that pipe, and the system closes it however the parent dies.
"""

import os
import signal
from threading import Thread

from relarium.cli import main


def run_tethered() -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    main()


def _end_with_parent() -> None:
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    run_tethered()
