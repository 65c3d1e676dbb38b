"""Gathering vectors, and adding them up. Each is the other's gradient."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels.compiling import kernel
from relarium_learner.kernels.lanes import ALL, WIDTH, fold, load, splat, store
from relarium_learner.kernels.native import Floats, Places, array, is_native, run

_ONES, _IN_ORDER = np.zeros(0, np.float32), np.zeros(0, np.int64)


def take_each(values: Tensor, indexes: Sequence[Tensor]) -> Sequence[Tensor]:
    """`values[index]` for each index. Their gradients share one buffer."""
    if is_native(values):
        taken: Sequence[Tensor] = _Take.apply(values, indexes)  # type: ignore[no-untyped-call]
        return taken
    return values.index_select(0, torch.cat([*indexes])).split_with_sizes([*map(len, indexes)])


def take(values: Tensor, index: Tensor) -> Tensor:
    return take_each(values, [index])[0] if is_native(values) else values.index_select(0, index)


def pool(
    total: Tensor | int,
    receivers: Tensor,
    values: Tensor,
    senders: Tensor | None = None,
    weights: Tensor | None = None,
) -> Tensor:
    """Adds `weights[i] * values[senders[i]]` to `total[receivers[i]]`, in place.

    A number for `total` stands for that many zeros. By default, senders are in order and weigh one.
    """
    if isinstance(total, int):
        total = values.new_zeros(
            total, values.size(1), dtype=torch.promote_types(values.dtype, torch.float32)
        )
    if is_native(values):
        return run(_Pool, total, receivers, values, senders, weights)
    values = values if senders is None else values.index_select(0, senders)
    values = values if weights is None else values * weights.unsqueeze(1)
    return total.index_add_(0, receivers, values.to(total.dtype))


def dots(values: Tensor, others: Tensor, index: Tensor) -> Tensor:
    """[values]: the dot product of `values[i]` and `others[index[i]]`."""
    found: Tensor = (
        run(_Dots, values, others, index) if is_native(values) else (values * others[index]).sum(1)
    )
    return found


def _added(
    like: Tensor,
    receivers: Tensor | None,
    values: Tensor,
    senders: Tensor | None,
    weights: Tensor | None,
) -> Tensor:
    total = like.new_zeros(like.shape)
    _add(array(total), _places(receivers), array(values), _places(senders), _weights(weights))
    return total


def _places(index: Tensor | None) -> Any:
    return _IN_ORDER if index is None else array(index)


def _weights(weights: Tensor | None) -> Any:
    return _ONES if weights is None else array(weights)


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, indexes: Sequence[Tensor]) -> tuple[Tensor, ...]:
        context.shape, context.indexes = values.shape, indexes
        return tuple(values.index_select(0, index) for index in indexes)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        total = gradients[0].new_zeros(context.shape)
        for gradient, index in zip(gradients, context.indexes, strict=True):
            _add(array(total), array(index), array(gradient), _IN_ORDER, _ONES)
        return total, None


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        total: Tensor,
        receivers: Tensor,
        values: Tensor,
        senders: Tensor | None,
        weights: Tensor | None,
    ) -> Tensor:
        context.save_for_backward(receivers, values, senders, weights)
        context.mark_dirty(total)
        _add(array(total), array(receivers), array(values), _places(senders), _weights(weights))
        return total

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (receivers, values, senders, weights), by_weight = context.saved_tensors, None
        if context.needs_input_grad[4]:
            by_weight = weights.new_empty(weights.shape)
            _agree(
                array(by_weight), array(values), _places(senders), array(gradient), array(receivers)
            )
        return (
            gradient,
            None,
            _added(values, senders, gradient, receivers, weights),
            None,
            by_weight,
        )


class _Dots(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, others: Tensor, index: Tensor) -> Tensor:
        context.save_for_backward(values, others, index)
        found = values.new_empty(len(values))
        _agree(array(found), array(values), _IN_ORDER, array(others), array(index))
        return found

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        values, others, index = context.saved_tensors
        by_value = _added(values, None, others, index, gradient)
        return by_value, _added(others, index, values, None, gradient), None


@kernel
def _add(
    total: Floats, receivers: Places, values: Floats, senders: Places, weights: Floats
) -> None:
    """An empty array stands for the default."""
    width = total.shape[1]
    for term in range(max(len(receivers), len(senders))):
        source = (senders[term] if len(senders) else term) * width
        target = (receivers[term] if len(receivers) else term) * width
        if not (0 <= source < values.size and 0 <= target < total.size):
            raise IndexError("A row is out of range.")
        weight = splat(weights[term] if len(weights) else np.float32(1))
        for at in range(0, width, WIDTH):
            store(total, target + at, load(total, target + at) + weight * load(values, source + at))


@kernel
def _agree(found: Floats, values: Floats, senders: Places, others: Floats, index: Places) -> None:
    width, lanes = values.shape[1], np.empty(WIDTH, np.float32)
    for term in range(len(found)):
        source, dot = (senders[term] if len(senders) else term) * width, splat(0)
        for at in range(0, width, WIDTH):
            dot += load(values, source + at) * load(others, index[term] * width + at)
        store(lanes, 0, fold(dot, ALL))
        found[term] = lanes[0]
