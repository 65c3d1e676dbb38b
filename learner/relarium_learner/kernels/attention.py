"""Multi-head attention between the columns of pairs of rows, for sequences of a few columns.

The kernel gathers each pair, attends and adds the result to its receiver in one pass. Channel `c`
belongs to head `c % heads`, so that one vector holds the scores of all heads, in line with the
values that they weigh.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from relarium_learner.kernels.lanes import WIDTH, exp2, fold, load, maximum, splat, store
from relarium_learner.kernels.native import Floats, Places, array, inlined, is_native, kernel
from relarium_learner.kernels.rows import add_up, take

LONG_SEQUENCE = 64
"""From this many queries and keys on, torch's own attention is faster."""


@dataclass(frozen=True)
class Pairs:
    askers: Tensor  # [pairs], rows of the queries
    senders: Tensor  # [pairs], rows of the keys and values
    weights: Tensor | None = None
    """[pairs]. With these, each asker gets the weighted sum of its pairs' results."""


def attend(queries: Tensor, contents: Tensor, heads: int, pairs: Pairs | None = None) -> Tensor:
    """[pairs or askers, columns, channels]. Without `pairs`, row `i` asks row `i`.

    `contents` is [rows, columns, 2 * channels]: the keys, then the values.
    """
    is_short = min(queries.size(1), contents.size(1)) < LONG_SEQUENCE
    if is_native(queries) and WIDTH % heads == 0 and is_short:
        attended: Tensor = _Attend.apply(queries, contents, heads, pairs)  # type: ignore[no-untyped-call]
        return attended
    count = len(queries)
    if pairs is not None:
        queries, contents = take(queries, pairs.askers), take(contents, pairs.senders)
    # [pairs, heads, columns, channels of a head]
    split = (
        part.unflatten(-1, (-1, heads)).permute(0, 3, 1, 2).contiguous()  # type: ignore[no-untyped-call]
        for part in (queries, *contents.chunk(2, dim=-1))
    )
    attended = _attend_by_head(*split).permute(0, 2, 3, 1).flatten(2)
    if pairs is None or pairs.weights is None:
        return attended
    return add_up(count, [attended * pairs.weights[:, None, None]], [pairs.askers])


def _attend_by_head(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    if queries.is_cpu:
        return scaled_dot_product_attention(queries, keys, values)
    # CUDA's fused kernels pad each sequence to 64 or more, and take at most 65,535 of them.
    scores = queries @ keys.mT / math.sqrt(queries.size(-1))
    return scores.softmax(-1).to(values.dtype) @ values


class _Attend(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, queries: Tensor, contents: Tensor, heads: int, pairs: Pairs | None
    ) -> Tensor:
        context.save_for_backward(queries, contents)
        count = len(queries if pairs is None or pairs.weights is not None else pairs.askers)
        askers = senders = places = np.arange(count)
        if pairs is not None:
            askers, senders = array(pairs.askers), array(pairs.senders)
        if pairs is None or pairs.weights is None:
            weights = np.ones(count, np.float32)
        else:
            weights, places = array(pairs.weights), askers
        context.pairs = askers, senders, places, weights, heads
        attended = queries.new_zeros(count, *queries.shape[1:])
        _forward(array(attended), array(queries), array(contents), *context.pairs)
        return attended

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs = context.saved_tensors
        gradients = [part.new_zeros(part.shape) for part in inputs]
        _backward(*map(array, (*gradients, gradient, *inputs)), *context.pairs)
        return *gradients, None, None


@inlined
def _dot(left: Floats, at: int, right: Floats, other: int, channels: int, heads: int) -> Any:
    """Each lane gets the dot product of its head."""
    total = load(left, at) * load(right, other)
    for step in range(WIDTH, channels, WIDTH):
        total += load(left, at + step) * load(right, other + step)
    return fold(total, heads)


@inlined
def _soften(
    powers: Floats, queries: Floats, at: int, contents: Floats, sender: int, heads: int
) -> Any:
    """Fills `powers` with a query's softmax over a row's keys, before division by the result."""
    keys, channels = contents.shape[1], queries.shape[2]
    highest = splat(-np.inf)
    for key in range(keys):
        score = _dot(queries, at, contents, (sender * keys + key) * 2 * channels, channels, heads)
        store(powers, key * WIDTH, score)
        highest = maximum(highest, score)
    scale, total = splat(math.sqrt(heads / channels) / math.log(2)), splat(0)
    for key in range(keys):
        power = exp2((load(powers, key * WIDTH) - highest) * scale)
        store(powers, key * WIDTH, power)
        total += power
    return total


@kernel
def _forward(
    attended: Floats,
    queries: Floats,
    contents: Floats,
    askers: Places,
    senders: Places,
    places: Places,
    weights: Floats,
    heads: int,
) -> None:
    (_, columns, channels), keys = queries.shape, contents.shape[1]
    powers = np.empty(keys * WIDTH, np.float32)
    for pair in range(len(askers)):
        values = senders[pair] * keys * 2 * channels + channels
        for column in range(columns):
            query = (askers[pair] * columns + column) * channels
            result = (places[pair] * columns + column) * channels
            factor = splat(weights[pair]) / _soften(
                powers, queries, query, contents, senders[pair], heads
            )
            for at in range(0, channels, WIDTH):
                total = splat(0)
                for key in range(keys):
                    total += load(powers, key * WIDTH) * load(
                        contents, values + key * 2 * channels + at
                    )
                store(attended, result + at, load(attended, result + at) + total * factor)


@kernel
def _backward(
    by_query: Floats,
    by_content: Floats,
    gradient: Floats,
    queries: Floats,
    contents: Floats,
    askers: Places,
    senders: Places,
    places: Places,
    weights: Floats,
    heads: int,
) -> None:
    (_, columns, channels), keys = queries.shape, contents.shape[1]
    powers, by_score = np.empty(keys * WIDTH, np.float32), np.empty(keys * WIDTH, np.float32)
    scale = splat(math.sqrt(heads / channels))
    for pair in range(len(askers)):
        first = senders[pair] * keys * 2 * channels
        for column in range(columns):
            query = (askers[pair] * columns + column) * channels
            result = (places[pair] * columns + column) * channels
            inverse = splat(1) / _soften(powers, queries, query, contents, senders[pair], heads)
            factor, mean = inverse * splat(weights[pair]), splat(0)
            for key in range(keys):
                value = first + (2 * key + 1) * channels
                agreement = _dot(gradient, result, contents, value, channels, heads)
                store(by_score, key * WIDTH, agreement)
                mean += agreement * load(powers, key * WIDTH)
            mean = mean * inverse
            for key in range(keys):
                share = load(powers, key * WIDTH) * factor
                store(powers, key * WIDTH, share)
                store(by_score, key * WIDTH, (load(by_score, key * WIDTH) - mean) * share * scale)
            for at in range(0, channels, WIDTH):
                asked, given = load(queries, query + at), load(gradient, result + at)
                total = load(by_query, query + at)
                for key in range(keys):
                    place, slope = first + 2 * key * channels + at, load(by_score, key * WIDTH)
                    total += slope * load(contents, place)
                    store(by_content, place, load(by_content, place) + slope * asked)
                    place += channels
                    store(
                        by_content,
                        place,
                        load(by_content, place) + load(powers, key * WIDTH) * given,
                    )
                store(by_query, query + at, total)
