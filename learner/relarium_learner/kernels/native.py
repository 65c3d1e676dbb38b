"""Which kernels a tensor can have, and the way between torch and Numba."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from relarium_learner.kernels.lanes import WIDTH

_HAS_TRITON = find_spec("triton") is not None

Floats = NDArray[np.float32]
Places = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, signature: str | None = None) -> _Function:
    """Compiled at its first call on a machine, and kept on disk."""
    compiler = numba.njit(signature, cache=True, nogil=True, error_model="numpy")
    return cast(_Function, compiler(function))


def bare_kernel(function: _Function) -> _Function:
    """Counts no references, which in an inner loop costs more than the work. It cannot allocate."""
    return cast(
        _Function,
        numba.njit(function, cache=True, error_model="numpy", _nrt=False, forceinline=True),
    )


def inlined(function: _Function) -> _Function:
    return cast(_Function, numba.njit(function, inline="always"))


def is_native(rows: Tensor) -> bool:
    return rows.is_cpu and rows.dtype is torch.float32 and rows.size(-1) % WIDTH == 0


def has_triton(rows: Tensor) -> bool:
    return rows.is_cuda and rows.dtype is not torch.float64 and _HAS_TRITON


def array(values: Tensor) -> Any:
    """Contiguous, as every kernel assumes. A contiguous tensor shares its memory.

    Kernels run with gradients off, where torch hands out the memory of any tensor.
    """
    return values.contiguous().numpy()


def run(function: Any, *arguments: object) -> Tensor:
    """Applies a `torch.autograd.Function`, which has no types."""
    return cast(Tensor, function.apply(*arguments))
