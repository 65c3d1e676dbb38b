"""Gathering rows, and adding them up. Each is the other's gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels.lanes import WIDTH, fold, load, splat, store
from relarium_learner.kernels.native import Floats, Places, array, is_native, kernel

Index = Tensor | None
"""None stands for all rows in their order."""


def take_each(rows: Tensor, indexes: Sequence[Index]) -> Sequence[Tensor]:
    """`rows[index]` for each index. Their gradients share one buffer, however many they are."""
    if not (rows.requires_grad and is_native(rows)):
        return _take_each(rows, indexes)
    taken = iter(_Take.apply(rows, [i for i in indexes if i is not None]))  # type: ignore[no-untyped-call]
    return [rows if index is None else next(taken) for index in indexes]


def take(rows: Tensor, index: Index) -> Tensor:
    return take_each(rows, [index])[0]


def add_up(count: int, parts: Sequence[Tensor], indexes: Sequence[Index]) -> Tensor:
    """`count` rows, each the sum of the rows of the parts that their indexes send to it."""
    if len(parts) == 1 and indexes[0] is None:
        return parts[0]
    if is_native(parts[0]):
        total: Tensor = _AddUp.apply(count, indexes, *parts)  # type: ignore[no-untyped-call]
        return total
    total = parts[0].new_zeros(count, *parts[0].shape[1:])
    for part, index in zip(parts, indexes, strict=True):
        total = (
            total.add_(part) if index is None else total.index_add_(0, index, part.to(total.dtype))
        )
    return total


def pool(values: Tensor, weights: Tensor, senders: Tensor, receivers: Tensor, count: int) -> Tensor:
    """[count, columns, channels]: for each receiver, the weighted sum of its senders' values.

    `weights` is [edges, columns], or [edges, 1] if the columns share them.
    """
    if is_native(values):
        pooled: Tensor = _Pool.apply(values, weights, senders, receivers, count)  # type: ignore[no-untyped-call]
        return pooled
    return add_up(count, [values.index_select(0, senders) * weights.unsqueeze(-1)], [receivers])


def _take_each(rows: Tensor, indexes: Sequence[Index]) -> tuple[Tensor, ...]:
    return tuple(rows if index is None else rows.index_select(0, index) for index in indexes)


def _add_up(count: int, parts: Sequence[Tensor], indexes: Sequence[Index]) -> Tensor:
    total = parts[0].new_zeros(count, *parts[0].shape[1:])
    flat = array(total).reshape(count, -1)
    for part, index in zip(parts, indexes, strict=True):
        if index is None:
            total += part
        else:
            _add_rows(flat, array(part).reshape(-1), index.numpy())
    return total


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, indexes: list[Tensor]) -> tuple[Tensor, ...]:
        context.count, context.indexes = rows.size(0), indexes
        return _take_each(rows, indexes)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _add_up(context.count, gradients, context.indexes), None


class _AddUp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, count: int, indexes: Sequence[Index], *parts: Tensor) -> Tensor:
        context.indexes = indexes
        return _add_up(count, parts, indexes)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *_take_each(gradient, context.indexes)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        values: Tensor,
        weights: Tensor,
        senders: Tensor,
        receivers: Tensor,
        count: int,
    ) -> Tensor:
        context.save_for_backward(values, weights, senders, receivers)
        total = values.new_zeros(count, *values.shape[1:])
        _pool(*map(array, (total, values, weights, senders, receivers)))
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        values, weights, senders, receivers = context.saved_tensors
        by_value, by_weight = values.new_zeros(values.shape), None
        _pool(*map(array, (by_value, gradient, weights, receivers, senders)))
        if context.needs_input_grad[1]:
            by_weight = weights.new_zeros(weights.shape)
            _agree(*map(array, (by_weight, values, gradient, senders, receivers)))
        return by_value, by_weight, None, None, None


@kernel
def _add_rows(total: Floats, part: Floats, index: Places) -> None:
    width = total.shape[1]
    for row in range(len(index)):
        source, target = row * width, index[row] * width
        for at in range(0, width, WIDTH):
            store(total, target + at, load(total, target + at) + load(part, source + at))


@kernel
def _pool(
    total: Floats, values: Floats, weights: Floats, senders: Places, receivers: Places
) -> None:
    _, columns, channels = values.shape
    for edge in range(len(senders)):
        for column in range(columns):
            weight = splat(weights[edge, min(column, weights.shape[1] - 1)])
            source = (senders[edge] * columns + column) * channels
            target = (receivers[edge] * columns + column) * channels
            for at in range(0, channels, WIDTH):
                store(
                    total,
                    target + at,
                    load(total, target + at) + weight * load(values, source + at),
                )


@kernel
def _agree(
    dots: Floats, values: Floats, others: Floats, senders: Places, receivers: Places
) -> None:
    """The dot product of each edge's two ends."""
    _, columns, channels = values.shape
    lanes = np.empty(WIDTH, np.float32)
    for edge in range(len(senders)):
        for column in range(columns):
            source = (senders[edge] * columns + column) * channels
            target = (receivers[edge] * columns + column) * channels
            dot = splat(0)
            for at in range(0, channels, WIDTH):
                dot += load(values, source + at) * load(others, target + at)
            store(lanes, 0, fold(dot, 1))
            dots[edge, min(column, dots.shape[1] - 1)] += lanes[0]
