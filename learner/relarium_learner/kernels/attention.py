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

from relarium.errors import RelariumError
from relarium_learner.kernels import attention_loops
from relarium_learner.kernels.lanes import WIDTH
from relarium_learner.kernels.native import (
    Places,
    array,
    has_triton,
    is_native,
    run,
)
from relarium_learner.kernels.rows import pool, take_each

MOST_CHANNELS = 256
"""Of the kernel, which holds a whole cell in registers."""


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
    if channels % heads:
        raise RelariumError(f"{channels} channels cannot be divided among {heads} heads.")
    if is_native(contents) and channels % WIDTH == WIDTH % heads == 0 and channels <= MOST_CHANNELS:
        return run(
            _Attend, None if queries is contents else queries, contents, channels, heads, pairs
        )
    if has_triton(contents) and channels.bit_count() == 1:
        from relarium_learner.kernels.cuda import Attend

        return run(Attend, queries.contiguous(), contents.contiguous(), channels, heads, pairs)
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


class _Attend(torch.autograd.Function):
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
        scores = pairs.queries * (pairs.keys * heads + WIDTH) * (pairs.sizes > 0)
        room, size = (
            contents.new_empty(2, int(scores.max(initial=0))),
            ((0,) * channels, (0,) * heads),
        )
        context.work = (pairs.sizes, pairs.queries, pairs.keys), ends, weights, array(room), size
        attended = contents.new_zeros(pairs.cells, channels)
        attention_loops.forward(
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
        attention_loops.backward(
            *map(array, (gradient, *asked, by_content, contents)), *context.work
        )
        return by_query, by_content, None, None, None
