"""Starts Ray, or joins a cluster, so that it contacts no host that the user did not name.

Ray reads its switches when it is imported. So no module imports it before `connected` has run.
"""

import logging
import math
import os
import secrets
import site
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from relarium.errors import RelariumError
from relarium_learner.tuning.reaper import descendants, reaper

TRIALS_PER_GPU = 4
GPU_UNITS = 10_000
"""Ray counts a GPU in this many parts."""
CONNECT_SECONDS = 5

QUIET = {
    # Despite its name, this makes a new node listen on loopback alone on every system. It also
    # stops Ray from finding its own address by a socket to a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Under `uv run`, workers would install the project again from a package index.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}


@dataclass(frozen=True)
class Cluster:
    address: str | None = None
    """None for a Ray of this run's own."""
    workers: int | None = None
    """The most trials at once."""
    trials_per_gpu: int = TRIALS_PER_GPU


@dataclass(frozen=True)
class Division:
    """Each worker has one CPU, and this share of a GPU."""

    workers: int
    gpu: float


def divide(nodes: Sequence[Mapping[str, float]], wanted: int, trials_per_gpu: int) -> Division:
    """If any node has a GPU, every trial uses one: trials on CPUs would take far fewer steps."""
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    if not (with_gpus := [(cpus, gpus) for cpus, gpus in sizes if cpus and gpus]):
        return Division(min(wanted, sum(cpus for cpus, _ in sizes)), 0)

    def workers(sharing: int) -> int:
        return min(wanted, sum(min(cpus, gpus * sharing) for cpus, gpus in with_gpus))

    # Ray fills one GPU before it takes the next, so a share is no smaller than it has to be.
    sharing = next(n for n in range(1, trials_per_gpu + 1) if workers(n) == workers(trials_per_gpu))
    return Division(workers(sharing), math.floor(GPU_UNITS / sharing) / GPU_UNITS)


def check_address(address: str) -> None:
    """Ray would retry for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host, port = None, None
    if not host or not port or parts.path or "@" in address:
        raise RelariumError("--address takes HOST:PORT of a Ray cluster's head, with no ray://.")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise RelariumError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. Check --address."
        ) from None


@contextmanager
def connected(cluster: Cluster, folder: Path, **node: Any) -> Iterator[str]:
    """Gives the cluster's address. `node` holds more of `ray.init`'s arguments for a local Ray."""
    os.environ.update(QUIET)
    if cluster.address is None:  # Or any user of this machine could run code as this one.
        os.environ.setdefault("RAY_AUTH_MODE", "token")
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex())
    import ray
    from ray._private.ray_constants import ENABLE_RAY_CLUSTER

    if ENABLE_RAY_CLUSTER:
        raise RelariumError(
            "Ray was imported before the search, and would listen on every interface. "
            "Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 first."
        )
    silent: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
    with ExitStack() as stack:
        stack.callback(ray.shutdown)
        if cluster.address is None:
            others = descendants()
            with _private_home(folder / "ray"):
                ray.init(
                    "local",
                    num_cpus=cluster.workers,
                    resources={"TPU": 0},  # Ray would ask Google's metadata server about them.
                    include_dashboard=False,
                    **silent | node,
                )
            stack.enter_context(reaper(descendants() - others))
            stack.callback(ray.shutdown)  # Before the reaper acts.
        else:
            try:
                ray.init(cluster.address, **silent)
            except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise RelariumError(
                    f"Cannot join the Ray cluster: {str(error).rstrip('.')}. Run this command on "
                    "one of its nodes, with the same versions of Ray and Python."
                ) from None
        yield ray.get_runtime_context().gcs_address


@contextmanager
def _private_home(home: Path) -> Iterator[None]:
    """Without this file in its home, Ray asks the clouds' metadata addresses where it runs."""
    home.mkdir(parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    before = os.environ.get("HOME", str(Path.home()))
    os.environ.setdefault("PYTHONUSERBASE", site.getuserbase())  # For `pip install --user`.
    os.environ["HOME"] = str(home.absolute())
    try:
        yield
    finally:
        os.environ["HOME"] = before
