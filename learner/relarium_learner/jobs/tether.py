"""A job's process. It ends with the worker, and before the site if Linux runs out of memory."""

from contextlib import suppress
from pathlib import Path

from relarium.tether import run_tethered

if __name__ == "__main__":
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    run_tethered()
