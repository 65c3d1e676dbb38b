"""Where a network runs, and where its graph is kept."""

import ctypes
import os
import sys
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import torch

from relarium_learner.data.graph import Graph

GRAPH_SHARE = 0.5
"""A graph goes to the GPU if it takes no more than this share of the free memory."""
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # Options of glibc's `mallopt`.


@cache
def prepare_device() -> torch.device:
    if "OMP_NUM_THREADS" not in os.environ:
        # A step is many small operations. Threads gain little on them, and wait for each other
        # at every one when the machine is busy.
        torch.set_num_threads(1)
    # Or each step gives its memory back to the system, and the next faults it in again.
    _tell_glibc("mallopt", _TRIM_THRESHOLD, 2**30)
    _tell_glibc("mallopt", _MMAP_THRESHOLD, 2**24)  # Larger blocks would leave holes in the heap.
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def place(graph: Graph, device: torch.device) -> Graph:
    """A graph that is too large stays on the host, and is sampled there."""
    _tell_glibc("malloc_trim", 0)  # What the readers' threads have freed serves no step.
    if device.type == "cuda" and graph.bytes <= GRAPH_SHARE * torch.cuda.mem_get_info()[0]:
        return graph.to(device)
    return graph


def mixed_precision(device: torch.device) -> AbstractContextManager[Any]:
    is_fast = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=is_fast)


def _tell_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)
