"""The two passes of a batch norm. Each vector has a slot, with its own statistics and weights."""

from typing import Any

import torch
from torch import Tensor

from relarium_learner.kernels.compiling import kernel
from relarium_learner.kernels.lanes import WIDTH, if_positive, load, splat, store
from relarium_learner.kernels.native import Floats, Places, array, is_native, run


def moments(values: Tensor, shares: Tensor, slots: Tensor, count: int) -> Tensor:
    """[count, 2, channels]: each slot's weighted sums of its values and of their squares."""
    if is_native(values):
        return run(_Moments, values, shares, slots, count)
    terms = torch.stack([values, values.square()], dim=1) * shares[:, None, None]
    return terms.new_zeros(count, *terms.shape[1:]).index_add_(0, slots, terms)


def rescale(values: Tensor, weights: Tensor, slots: Tensor, has_relu: bool) -> Tensor:
    """`weights` is [slots, 2, channels], the scales and the shifts."""
    if is_native(values):
        return run(_Rescale, values, weights, slots, has_relu)
    scale, shift = weights.index_select(0, slots).unbind(1)
    scaled = shift.addcmul(values, scale)
    return scaled.relu() if has_relu else scaled


class _Moments(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, shares: Tensor, slots: Tensor, count: int) -> Tensor:
        context.save_for_backward(values, shares, slots)
        sums = values.new_zeros(count, 2, values.size(1))
        _sum(*map(array, (sums, values, shares, slots)))
        return sums

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_value = gradient.new_empty((saved := context.saved_tensors)[0].shape)
        _unsum(*map(array, (by_value, gradient, *saved)))
        return by_value, None, None, None


class _Rescale(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, values: Tensor, weights: Tensor, slots: Tensor, has_relu: bool
    ) -> Tensor:
        context.save_for_backward(values, weights, slots)
        context.has_relu, scaled = has_relu, values.new_empty(values.shape)
        _scale(has_relu, *map(array, (scaled, values, weights, slots)))
        return scaled

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        values, weights, _ = saved = context.saved_tensors
        by_value, by_weight = values.new_empty(values.shape), weights.new_zeros(weights.shape)
        _unscale(context.has_relu, *map(array, (by_value, by_weight, gradient, *saved)))
        return by_value, by_weight, None, None


@kernel
def _sum(sums: Floats, values: Floats, shares: Floats, slots: Places) -> None:
    channels = values.shape[1]
    for row in range(len(slots)):
        for at in range(0, channels, WIDTH):
            value, first = load(values, row * channels + at), slots[row] * 2 * channels + at
            term = value * splat(shares[row])
            store(sums, first, load(sums, first) + term)
            store(sums, first + channels, load(sums, first + channels) + term * value)


@kernel
def _unsum(
    by_value: Floats, gradient: Floats, values: Floats, shares: Floats, slots: Places
) -> None:
    channels = values.shape[1]
    for row in range(len(slots)):
        for at in range(0, channels, WIDTH):
            value, first = load(values, row * channels + at), slots[row] * 2 * channels + at
            slope = load(gradient, first) + (value + value) * load(gradient, first + channels)
            store(by_value, row * channels + at, slope * splat(shares[row]))


@kernel
def _scale(has_relu: bool, scaled: Floats, values: Floats, weights: Floats, slots: Places) -> None:
    channels = values.shape[1]
    for row in range(len(slots)):
        for at in range(0, channels, WIDTH):
            own, first = row * channels + at, slots[row] * 2 * channels + at
            value = load(values, own) * load(weights, first) + load(weights, first + channels)
            store(scaled, own, if_positive(value, value) if has_relu else value)


@kernel
def _unscale(
    has_relu: bool,
    by_value: Floats,
    by_weight: Floats,
    gradient: Floats,
    values: Floats,
    weights: Floats,
    slots: Places,
) -> None:
    channels = values.shape[1]
    for row in range(len(slots)):
        for at in range(0, channels, WIDTH):
            own, first = row * channels + at, slots[row] * 2 * channels + at
            value, scale, given = load(values, own), load(weights, first), load(gradient, own)
            if has_relu:
                given = if_positive(value * scale + load(weights, first + channels), given)
            store(by_value, own, given * scale)
            store(by_weight, first, load(by_weight, first) + given * value)
            store(by_weight, first + channels, load(by_weight, first + channels) + given)
