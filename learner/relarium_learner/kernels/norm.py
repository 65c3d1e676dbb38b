"""A residual sum and a layer norm in one pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from relarium_learner.kernels.lanes import WIDTH, fold, load, root, splat, store
from relarium_learner.kernels.native import Floats, array, inlined, is_native, kernel


def add_norm(rows: Tensor, update: Tensor, norm: nn.LayerNorm) -> Tensor:
    """`norm(rows + update)`, where `rows` is [rows, columns, channels]."""
    if is_native(rows) and update.dim() == rows.dim():
        normed: Tensor = _AddNorm.apply(rows, update, norm.weight, norm.bias, norm.eps)  # type: ignore[no-untyped-call]
    else:
        normed = norm(rows + update)
    return normed


class _AddNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, rows: Tensor, update: Tensor, scale: Tensor, shift: Tensor, least: float
    ) -> Tensor:
        context.save_for_backward(rows, update, scale)
        context.least, normed = least, rows.new_empty(rows.shape)
        _forward(least, *map(array, (normed, rows, update, scale, shift)))
        return normed

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, update, scale = context.saved_tensors
        by_row, by_weight = rows.new_empty(rows.shape), scale.new_zeros(2, len(scale))
        _backward(context.least, *map(array, (by_row, by_weight, gradient, rows, update, scale)))
        return by_row, by_row.sum_to_size(update.shape), *by_weight, None


@inlined
def _centre(cell: Floats, rows: Floats, update: Floats, row: int, column: int, least: float) -> Any:
    """Fills `cell` with one cell's sum less its mean, and returns one over its deviation."""
    _, columns, channels = rows.shape
    own = (row * columns + column) * channels
    other = (row * update.shape[1] + min(column, update.shape[1] - 1)) * channels
    share, total, squares = splat(1 / channels), splat(0), splat(0)
    for at in range(0, channels, WIDTH):
        value = load(rows, own + at) + load(update, other + at)
        store(cell, at, value)
        total += value
    mean = fold(total, 1) * share
    for at in range(0, channels, WIDTH):
        value = load(cell, at) - mean
        store(cell, at, value)
        squares += value * value
    return splat(1) / root(fold(squares, 1) * share + splat(least))


@kernel
def _forward(
    least: float, normed: Floats, rows: Floats, update: Floats, scale: Floats, shift: Floats
) -> None:
    count, columns, channels = rows.shape
    cell = np.empty(channels, np.float32)
    for row in range(count):
        for column in range(columns):
            inverse = _centre(cell, rows, update, row, column, least)
            own = (row * columns + column) * channels
            for at in range(0, channels, WIDTH):
                store(
                    normed, own + at, load(cell, at) * inverse * load(scale, at) + load(shift, at)
                )


@kernel
def _backward(
    least: float,
    by_row: Floats,
    by_weight: Floats,
    gradient: Floats,
    rows: Floats,
    update: Floats,
    scale: Floats,
) -> None:
    count, columns, channels = rows.shape
    cell, share = np.empty(channels, np.float32), splat(1 / channels)
    for row in range(count):
        for column in range(columns):
            inverse = _centre(cell, rows, update, row, column, least)
            own, total, agreement = (row * columns + column) * channels, splat(0), splat(0)
            for at in range(0, channels, WIDTH):
                given, score = load(gradient, own + at), load(cell, at) * inverse
                store(by_weight, at, load(by_weight, at) + given * score)
                store(by_weight, channels + at, load(by_weight, channels + at) + given)
                total += given * load(scale, at)
                agreement += given * load(scale, at) * score
            mean, slope = fold(total, 1) * share, fold(agreement, 1) * share * inverse
            for at in range(0, channels, WIDTH):
                given = load(gradient, own + at) * load(scale, at)
                store(by_row, own + at, (given - mean - load(cell, at) * slope) * inverse)
