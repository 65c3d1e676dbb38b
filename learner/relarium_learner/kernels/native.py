"""Which kernels a tensor can have, and the way between torch and Numba."""

from importlib.util import find_spec
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from relarium_learner.kernels.lanes import WIDTH

_HAS_TRITON = find_spec("triton") is not None

Floats = NDArray[np.float32]
Places = NDArray[np.int64]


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
