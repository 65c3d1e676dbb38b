"""The CPU's kernels for `attention`. A pair's scores are [queries, keys, heads], padded."""

import math

import numpy as np

from relarium_learner.kernels.compiling import bare_kernel
from relarium_learner.kernels.lanes import (
    WIDTH,
    exp2,
    fold,
    fold_maximum,
    load,
    load_run,
    maximum,
    resize,
    splat,
    store,
)
from relarium_learner.kernels.native import Floats, Places

CHUNK = 32
"""Cells that stay in the first cache while all of the other row's pass by."""

Triple = tuple[Places, Places, Places]
Size = tuple[tuple[int, ...], tuple[int, ...]]
"""As long as the channels, and as the heads."""
Run = tuple[Floats, int, int, int]
"""Vectors in a flat array: the array, the first position, the stride and the count."""


@bare_kernel
def _multiply(scores: Floats, line: int, left: Run, right: Run, padding: float, size: Size) -> None:
    """Each head's dot product of each vector on the left with each on the right."""
    (a, a_at, a_stride, a_count), (b, b_at, b_stride, b_count), (channels, heads) = (
        left,
        right,
        size,
    )
    for row in range(a_count):
        store(scores, (row + 1) * line - WIDTH, splat(padding))
    for first in range(0, b_count, CHUNK):
        for row in range(a_count):
            own = load_run(a, a_at + row * a_stride, channels)
            for other in range(first, min(first + CHUNK, b_count)):
                dots = fold(own * load_run(b, b_at + other * b_stride, channels), heads)
                store(scores, row * line + other * len(heads), resize(dots, heads))


@bare_kernel
def _combine(totals: Run, scores: Floats, strides: tuple[int, int], terms: Run, size: Size) -> None:
    """Adds all terms to each total. `strides` are those of the two among the scores."""
    (a, a_at, a_stride, a_count), (b, b_at, b_stride, b_count), (channels, heads) = (
        totals,
        terms,
        size,
    )
    for first in range(0, b_count, CHUNK):
        for row in range(a_count):
            total = load_run(a, a_at + row * a_stride, channels)
            for other in range(first, min(first + CHUNK, b_count)):
                share = resize(
                    load_run(scores, row * strides[0] + other * strides[1], heads), channels
                )
                total += share * load_run(b, b_at + other * b_stride, channels)
            store(a, a_at + row * a_stride, total)


@bare_kernel
def _soften(scores: Floats, line: int, asked: Run, keys: Run, weight: float, size: Size) -> None:
    """`weight` times the softmax."""
    _multiply(scores, line, asked, keys, -np.inf, size)
    scale = splat(math.sqrt(len(size[1]) / len(size[0])) / math.log(2))
    for first in range(0, asked[3] * line, line):
        highest, total = splat(-np.inf), splat(0)
        for at in range(first, first + line, WIDTH):
            highest = maximum(highest, load(scores, at))
        highest = fold_maximum(highest, size[1])
        for at in range(first, first + line, WIDTH):
            power = exp2((load(scores, at) - highest) * scale)
            store(scores, at, power)
            total += power
        factor = splat(weight) / fold(total, size[1])
        for at in range(first, first + line, WIDTH):
            store(scores, at, load(scores, at) * factor)


@bare_kernel
def forward(
    attended: Floats,
    queries: Floats,
    contents: Floats,
    groups: Triple,
    ends: Triple,
    weights: Floats,
    room: Floats,
    size: Size,
) -> None:
    (sizes, widths, lengths), (askers, senders, places) = groups, ends
    channels, heads, stride, done = (
        len(size[0]),
        len(size[1]),
        contents.shape[1],
        0,
    )
    for group in range(len(sizes)):
        columns, keys = widths[group], lengths[group]
        line = -(-keys * heads // WIDTH) * WIDTH
        for pair in range(done, done + sizes[group]):
            values, result = (senders[pair] + 1) * stride - channels, places[pair] * channels
            if keys == 1:
                value = resize(splat(weights[pair]), size[0]) * load_run(contents, values, size[0])
                for at in range(result, result + columns * channels, channels):
                    store(attended, at, load_run(attended, at, size[0]) + value)
                continue
            asked = queries, askers[pair] * queries.shape[1], queries.shape[1], columns
            _soften(
                room[0],
                line,
                asked,
                (contents, values - channels, stride, keys),
                weights[pair],
                size,
            )
            _combine(
                (attended, result, channels, columns),
                room[0],
                (line, heads),
                (contents, values, stride, keys),
                size,
            )
        done += sizes[group]


@bare_kernel
def backward(
    gradient: Floats,
    by_query: Floats,
    queries: Floats,
    by_content: Floats,
    contents: Floats,
    groups: Triple,
    ends: Triple,
    weights: Floats,
    room: Floats,
    size: Size,
) -> None:
    (sizes, widths, lengths), (askers, senders, places) = groups, ends
    channels, heads, stride, done = (
        len(size[0]),
        len(size[1]),
        contents.shape[1],
        0,
    )
    shares, slopes, scale = room[0], room[1], splat(math.sqrt(heads / channels))
    for group in range(len(sizes)):
        columns, count = widths[group], lengths[group]
        line = -(-count * heads // WIDTH) * WIDTH
        for pair in range(done, done + sizes[group]):
            values, result = (senders[pair] + 1) * stride - channels, places[pair] * channels
            if count == 1:
                total, weight = (
                    load_run(by_content, values, size[0]),
                    resize(splat(weights[pair]), size[0]),
                )
                for at in range(result, result + columns * channels, channels):
                    total += weight * load_run(gradient, at, size[0])
                store(by_content, values, total)
                continue
            asked = queries, askers[pair] * queries.shape[1], queries.shape[1], columns
            given, keys = (
                (gradient, result, channels, columns),
                (contents, values - channels, stride, count),
            )
            _soften(shares, line, asked, keys, weights[pair], size)
            _multiply(slopes, line, given, (contents, values, stride, count), 0.0, size)
            for first in range(0, columns * line, line):
                mean = splat(0)
                for at in range(first, first + line, WIDTH):
                    mean += load(shares, at) * load(slopes, at)
                mean = fold(mean, size[1]) * splat(1 / weights[pair] if weights[pair] else 0.0)
                for at in range(first, first + line, WIDTH):
                    store(slopes, at, (load(slopes, at) - mean) * load(shares, at) * scale)
            _combine((by_query, asked[1], asked[2], columns), slopes, (line, heads), keys, size)
            _combine((by_content, keys[1], stride, count), slopes, (heads, line), asked, size)
            _combine((by_content, values, stride, count), shares, (heads, line), given, size)
        done += sizes[group]
