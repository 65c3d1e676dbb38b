"""Multi-head attention between the columns of pairs of rows, written for a few columns.

The kernel gathers each pair, attends and adds the result to its place in one pass. Channel `c`
belongs to head `c % heads`, so that one vector holds the scores of all heads, in line with the
values that they weigh.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels.lanes import WIDTH, exp2, fold, load, maximum, splat, store
from relarium_learner.kernels.native import (
    Floats,
    Places,
    array,
    differentiable,
    inlined,
    is_native,
    kernel,
)
from relarium_learner.kernels.rows import pool, take_each


@dataclass(frozen=True)
class Pairs:
    """They come in groups of one shape. A row is named by the position of its first cell."""

    sizes: Places  # [groups]
    queries: Places  # [groups], columns of an asker and of its result
    keys: Places  # [groups], columns of a sender
    askers: Tensor  # [pairs]
    senders: Tensor  # [pairs]
    places: Tensor  # [pairs], of the results
    weights: Tensor | None  # [pairs]
    cells: int
    """Of all results."""


def attend(queries: Tensor, contents: Tensor, channels: int, heads: int, pairs: Pairs) -> Tensor:
    """[cells, channels]. A cell of `queries` starts with its query, and one of `contents` ends with
    its key and its value. Attention over one key is its value, so there nothing else is read."""
    if is_native(contents) and channels % WIDTH == WIDTH % heads == 0:
        attended: Tensor = _attend(
            None if queries is contents else queries, contents, channels, heads, pairs
        )
        return attended
    groups, sizes = np.flatnonzero(pairs.sizes), pairs.sizes.tolist()
    total = contents.new_zeros(
        pairs.cells, channels, dtype=torch.promote_types(contents.dtype, torch.float32)
    )
    if not len(groups):
        return total

    def cells(firsts: Tensor, columns: Places, step: int = 1) -> list[Tensor]:
        runs, parts = (
            step * torch.arange(int(columns.max()), device=firsts.device),
            firsts.split_with_sizes(sizes),
        )
        return [(parts[group][:, None] + runs[: columns[group]]).flatten() for group in groups]

    asked = take_each(queries[:, :channels], cells(pairs.askers, pairs.queries))
    told = take_each(contents[:, -2 * channels :], cells(pairs.senders, pairs.keys))
    results = [
        _attend_densely(
            own.view(sizes[group], -1, channels), other.view(sizes[group], -1, 2 * channels), heads
        )
        for group, own, other in zip(groups, asked, told, strict=True)
    ]
    weights = pairs.weights
    if weights is not None:
        weights = weights[
            torch.cat(cells(torch.arange(len(weights), device=weights.device), pairs.queries, 0))
        ]
    return pool(
        total, torch.cat(cells(pairs.places, pairs.queries)), torch.cat(results), None, weights
    )


def _attend_densely(queries: Tensor, contents: Tensor, heads: int) -> Tensor:
    """Torch's fused kernels pad each sequence to 64 or more, and take at most 65,535 of them."""
    channels = queries.size(2)
    if contents.size(1) == 1:
        return contents[:, :, channels:].expand(queries.shape).flatten(0, 1)
    asked, keys, values = (  # [pairs, heads, columns, channels of a head]
        part.view(*part.shape[:2], -1, heads).permute(0, 3, 1, 2)
        for part in (queries, *contents.chunk(2, dim=2))
    )
    shares = (asked @ keys.mT * math.sqrt(heads / channels)).softmax(-1).to(values.dtype)
    return (shares @ values).permute(0, 2, 3, 1).reshape(-1, channels)


@differentiable
class _attend(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        queries: Tensor | None,
        contents: Tensor,
        channels: int,
        heads: int,
        pairs: Pairs,
    ) -> Tensor:
        """Without queries of their own, the contents hold them."""
        context.save_for_backward(queries, contents)
        weights = (
            np.ones(len(pairs.askers), np.float32)
            if pairs.weights is None
            else array(pairs.weights)
        )
        ends = array(pairs.askers), array(pairs.senders), array(pairs.places)
        context.work = (pairs.sizes, pairs.queries, pairs.keys), ends, weights, heads
        attended = contents.new_zeros(pairs.cells, channels)
        _forward(
            array(attended),
            array(contents if queries is None else queries),
            array(contents),
            *context.work,
        )
        return attended

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        queries, contents = context.saved_tensors
        by_content = contents.new_zeros(contents.shape)
        by_query = None if queries is None else queries.new_zeros(queries.shape)
        asked = (by_content, contents) if by_query is None else (by_query, queries)
        _backward(*map(array, (gradient, *asked, by_content, contents)), *context.work)
        return by_query, by_content, None, None, None


Triple = tuple[Places, Places, Places]


@inlined
def _dot(left: Floats, at: int, right: Floats, other: int, channels: int, heads: int) -> Any:
    """Each lane gets the dot product of its head."""
    total = load(left, at) * load(right, other)
    for step in range(WIDTH, channels, WIDTH):
        total += load(left, at + step) * load(right, other + step)
    return fold(total, heads)


@inlined
def _soften(
    powers: Floats,
    queries: Floats,
    at: int,
    contents: Floats,
    first: int,
    keys: int,
    channels: int,
    heads: int,
) -> Any:
    """Fills `powers` with a query's softmax over a row's keys, before division by the result."""
    highest = splat(-np.inf)
    for key in range(keys):
        score = _dot(queries, at, contents, first + key * contents.shape[1], channels, heads)
        store(powers, key * WIDTH, score)
        highest = maximum(highest, score)
    scale, total = splat(math.sqrt(heads / channels) / math.log(2)), splat(0)
    for key in range(keys):
        power = exp2((load(powers, key * WIDTH) - highest) * scale)
        store(powers, key * WIDTH, power)
        total += power
    return total


@inlined
def _add(total: Floats, at: int, values: Floats, other: int, channels: int, weight: Any) -> None:
    for step in range(0, channels, WIDTH):
        store(total, at + step, load(total, at + step) + weight * load(values, other + step))


@kernel
def _forward(
    attended: Floats,
    queries: Floats,
    contents: Floats,
    groups: Triple,
    ends: Triple,
    weights: Floats,
    heads: int,
) -> None:
    (sizes, widths, lengths), (askers, senders, places) = groups, ends
    channels, stride, done = attended.shape[1], contents.shape[1], 0
    powers = np.empty(lengths.max() * WIDTH, np.float32)
    for group in range(len(sizes)):
        keys = lengths[group]
        for pair in range(done, done + sizes[group]):
            first, weight = (senders[pair] + 1) * stride - 2 * channels, splat(weights[pair])
            for column in range(widths[group]):
                query, result = (
                    (askers[pair] + column) * queries.shape[1],
                    (places[pair] + column) * channels,
                )
                if keys == 1:
                    _add(attended, result, contents, first + channels, channels, weight)
                    continue
                factor = weight / _soften(
                    powers, queries, query, contents, first, keys, channels, heads
                )
                for at in range(0, channels, WIDTH):
                    total, value = splat(0), first + channels + at
                    for key in range(keys):
                        total += load(powers, key * WIDTH) * load(contents, value + key * stride)
                    store(attended, result + at, load(attended, result + at) + total * factor)
        done += sizes[group]


@kernel
def _backward(
    gradient: Floats,
    by_query: Floats,
    queries: Floats,
    by_content: Floats,
    contents: Floats,
    groups: Triple,
    ends: Triple,
    weights: Floats,
    heads: int,
) -> None:
    (sizes, widths, lengths), (askers, senders, places) = groups, ends
    channels, stride, done = gradient.shape[1], contents.shape[1], 0
    powers, by_score = (
        np.empty(lengths.max() * WIDTH, np.float32),
        np.empty(lengths.max() * WIDTH, np.float32),
    )
    scale = splat(math.sqrt(heads / channels))
    for group in range(len(sizes)):
        keys = lengths[group]
        for pair in range(done, done + sizes[group]):
            first, weight = (senders[pair] + 1) * stride - 2 * channels, splat(weights[pair])
            for column in range(widths[group]):
                query, result = (
                    (askers[pair] + column) * queries.shape[1],
                    (places[pair] + column) * channels,
                )
                if keys == 1:
                    _add(by_content, first + channels, gradient, result, channels, weight)
                    continue
                inverse = splat(1) / _soften(
                    powers, queries, query, contents, first, keys, channels, heads
                )
                factor, mean = inverse * weight, splat(0)
                for key in range(keys):
                    agreement = _dot(
                        gradient, result, contents, first + channels + key * stride, channels, heads
                    )
                    store(by_score, key * WIDTH, agreement)
                    mean += agreement * load(powers, key * WIDTH)
                mean = mean * inverse
                for key in range(keys):
                    share, at = load(powers, key * WIDTH) * factor, first + key * stride
                    slope = (load(by_score, key * WIDTH) - mean) * share * scale
                    store(by_score, key * WIDTH, slope)
                    _add(by_content, at, queries, query, channels, slope)
                    _add(by_content, at + channels, gradient, result, channels, share)
                for at in range(0, channels, WIDTH):
                    total = load(by_query, query + at)
                    for key in range(keys):
                        total += load(by_score, key * WIDTH) * load(
                            contents, first + key * stride + at
                        )
                    store(by_query, query + at, total)
        done += sizes[group]
