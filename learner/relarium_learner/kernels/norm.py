"""A residual sum and a layer norm in one pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels.compiling import inlined, kernel
from relarium_learner.kernels.lanes import ALL, WIDTH, fold, load, root, splat, store
from relarium_learner.kernels.native import Floats, Places, array, is_native, run

LEAST_VARIANCE = 1e-5


def add_norm(values: Tensor, update: Tensor, weights: Tensor, groups: Tensor) -> Tensor:
    """`weights` is [groups, 2, channels], the scales and the shifts, and `groups` is [values]."""
    if is_native(values) and update.shape == values.shape and weights.size(2) == values.size(1):
        return run(_AddNorm, values, update, weights, groups)
    scale, shift = weights.index_select(0, groups).unbind(1)
    scores = torch.nn.functional.layer_norm(values + update, values.shape[1:], eps=LEAST_VARIANCE)
    return shift.addcmul(scores, scale)


class _AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, update: Tensor, weights: Tensor, groups: Tensor
    ) -> Tensor:
        context.save_for_backward(values, update, weights, groups)
        normed = values.new_empty(values.shape)
        _forward(*map(array, (normed, values, update, weights, groups)))
        return normed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        values, _, weights, _ = saved = context.saved_tensors
        by_value, by_weight = values.new_empty(values.shape), weights.new_zeros(weights.shape)
        _backward(*map(array, (by_value, by_weight, gradient, *saved)))
        return by_value, by_value, by_weight, None


@inlined
def _centre(cell: Floats, values: Floats, update: Floats, own: int) -> Any:
    """Fills `cell` with one sum less its mean, and returns one over its deviation."""
    share, total, squares = splat(1 / len(cell)), splat(0), splat(0)
    for at in range(0, len(cell), WIDTH):
        value = load(values, own + at) + load(update, own + at)
        store(cell, at, value)
        total += value
    mean = fold(total, ALL) * share
    for at in range(0, len(cell), WIDTH):
        value = load(cell, at) - mean
        store(cell, at, value)
        squares += value * value
    return splat(1) / root(fold(squares, ALL) * share + splat(LEAST_VARIANCE))


@kernel
def _forward(
    normed: Floats, values: Floats, update: Floats, weights: Floats, groups: Places
) -> None:
    channels = values.shape[1]
    cell = np.empty(channels, np.float32)
    for row in range(len(groups)):
        own, scale = row * channels, groups[row] * 2 * channels
        inverse = _centre(cell, values, update, own)
        for at in range(0, channels, WIDTH):
            scaled = load(cell, at) * inverse * load(weights, scale + at)
            store(normed, own + at, scaled + load(weights, scale + channels + at))


@kernel
def _backward(
    by_value: Floats,
    by_weight: Floats,
    gradient: Floats,
    values: Floats,
    update: Floats,
    weights: Floats,
    groups: Places,
) -> None:
    channels = values.shape[1]
    cell, share = np.empty(channels, np.float32), splat(1 / channels)
    for row in range(len(groups)):
        own, scale = row * channels, groups[row] * 2 * channels
        inverse, total, agreement = _centre(cell, values, update, own), splat(0), splat(0)
        for at in range(0, channels, WIDTH):
            given, score = load(gradient, own + at), load(cell, at) * inverse
            store(by_weight, scale + at, load(by_weight, scale + at) + given * score)
            store(by_weight, scale + channels + at, load(by_weight, scale + channels + at) + given)
            given = given * load(weights, scale + at)
            total, agreement = total + given, agreement + given * score
        mean, slope = fold(total, ALL) * share, fold(agreement, ALL) * share * inverse
        for at in range(0, channels, WIDTH):
            given = load(gradient, own + at) * load(weights, scale + at)
            store(by_value, own + at, (given - mean - load(cell, at) * slope) * inverse)
