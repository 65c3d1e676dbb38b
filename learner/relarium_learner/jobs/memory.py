"""How much memory a job may hold, and how much it does."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil
from pydantic import ByteSize, TypeAdapter, ValidationError

from relarium.errors import RelariumError

MACHINE_SHARE = 0.5
"""The rest is for the site and its database."""
CONTAINER_SHARE = 0.9
"""The rest is for the worker, which must stop the job before the kernel stops them both."""
SMALLEST = 10**6


def memory_limit(size: str | None) -> int:
    if size is None:
        shares = [CONTAINER_SHARE * limit for limit in container_limits()]
        return int(min([MACHINE_SHARE * psutil.virtual_memory().total, *shares]))
    with suppress(ValidationError):
        if (limit := TypeAdapter(ByteSize).validate_python(size)) >= SMALLEST:
            return int(limit)
    raise RelariumError(f"--memory takes a size with its unit, such as 4GB or 512MB, not {size!r}.")


def container_limits(root: Path = Path("/")) -> Iterator[int]:
    """Of this process's control group and of those around it, in version 1 or 2."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            with suppress(OSError, ValueError):  # Out of sight, or "max".
                yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())


def resident_bytes(pid: int) -> int:
    """With its children. Address space says nothing: torch and CUDA reserve far more than this."""
    total = 0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total


def spell(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")
