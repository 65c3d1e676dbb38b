"""How Numba compiles the learner's loops. Importing this module does not import torch."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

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
