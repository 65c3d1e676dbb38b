"""A linear map of its own for each group of consecutive rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels import linear_loops
from relarium_learner.kernels.lanes import WIDE
from relarium_learner.kernels.native import (
    Places,
    array,
    has_triton,
    is_native,
    run,
)

HAS_REGISTERS = torch.backends.cpu.get_cpu_capability() == "AVX512"


@dataclass(frozen=True)
class Maps:
    """All weights lie in one array. Those of a group are [inputs + 1, outputs], the bias last.

    A group with fewer outputs than the widest fills the last channels. The others are undefined.
    """

    inputs: Places  # [groups]
    outputs: Places  # [groups]
    width: int
    has_bias: bool

    @cached_property
    def sizes(self) -> list[int]:
        return [int(size) for size in (self.inputs + self.has_bias) * self.outputs]

    @cached_property
    def is_tiled(self) -> bool:
        return HAS_REGISTERS and not (self.inputs % WIDE).any() and not (self.outputs % WIDE).any()


def linear(values: Tensor, heights: Places, maps: Maps, weights: Tensor) -> Tensor:
    """[sum of the heights, width]. Each group reads its `height * inputs` numbers in turn."""
    if values.numel() != heights @ maps.inputs:
        raise ValueError(f"Rows of {values.size(1)} channels do not fit this layer.")
    if maps.is_tiled and is_native(values):
        return run(_Linear, values, weights, heights, maps)
    if has_triton(values):
        from relarium_learner.kernels.cuda import Linear

        return run(Linear, values.float().contiguous(), weights, heights, maps)
    blocks = values.flatten().split_with_sizes((heights * maps.inputs).tolist())
    matrices, parts = weights.split_with_sizes(maps.sizes), [values.new_zeros(0, maps.width)]
    for group in np.flatnonzero(heights):
        inputs, outputs = int(maps.inputs[group]), int(maps.outputs[group])
        block = blocks[group].view(int(heights[group]), inputs)
        matrix = matrices[group].view(inputs + maps.has_bias, outputs)
        part = matrix[-1].addmm(block, matrix[:-1]) if maps.has_bias else block @ matrix
        parts.append(
            part
            if outputs == maps.width
            else torch.nn.functional.pad(part, (maps.width - outputs, 0))
        )
    return torch.cat(parts[1:] or parts).to(weights.dtype)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, weights: Tensor, heights: Places, maps: Maps
    ) -> Tensor:
        context.save_for_backward(values, weights)
        context.groups = heights, maps.inputs, maps.outputs, maps.has_bias
        mapped = values.new_empty(int(heights.sum()), maps.width)
        linear_loops.forward(array(mapped), array(values), array(weights), *context.groups)
        return mapped

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        values, weights = context.saved_tensors
        by_value, by_weight = values.new_empty(values.shape), weights.new_zeros(weights.shape)
        linear_loops.backward(
            *map(array, (by_value, by_weight, gradient, values, weights)), *context.groups
        )
        return by_value, by_weight, None, None
