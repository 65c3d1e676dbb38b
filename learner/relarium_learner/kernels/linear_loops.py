"""The CPU's kernels for `linear`. They match a BLAS in speed, and take all groups in one call."""

from functools import partial

import numpy as np

from relarium_learner.kernels.compiling import kernel
from relarium_learner.kernels.lanes import WIDE, WIDTH, load_wide, repeat_wide, store, turn
from relarium_learner.kernels.native import Floats, Places

TILE = 8
"""Rows of the product that are summed at once, in sixteen of AVX-512's registers."""
CHUNK = 64
"""The side of the block of the right factor that stays in the first cache."""

View = tuple[Floats, int, int]
"""A matrix in a flat array: the array, its first position, and the stride of its rows."""
_VIEW = "Tuple((float32[::1], int64, int64))"


# With its types given, it is not compiled again for each constant that a caller passes.
@partial(kernel, signature=f"({_VIEW}, {_VIEW}, {_VIEW}, int64, {_VIEW}, UniTuple(int64, 3))")
def _multiply(
    product: View, start: View, left: View, step: int, right: View, shape: tuple[int, int, int]
) -> None:
    """`product = start + left @ right`. `step` is the stride of the left factor's columns."""
    (height, depth, width), (a, a_at, a_stride), (b, b_at, b_stride) = shape, left, right
    c, c_at, c_stride = product
    for outer in range(0, width, CHUNK):
        for inner in range(0, depth, CHUNK):
            s, s_at, s_stride = start if inner == 0 else product
            for top in range(0, height, TILE):
                # Past the last row, a tile computes that row again.
                last = height - 1
                r1, r2, r3, r4 = (
                    min(top + 1, last),
                    min(top + 2, last),
                    min(top + 3, last),
                    min(top + 4, last),
                )
                r5, r6, r7 = min(top + 5, last), min(top + 6, last), min(top + 7, last)
                for column in range(outer, min(outer + CHUNK, width), WIDE):
                    at = s_at + column
                    t0, t1 = load_wide(s, at + top * s_stride), load_wide(s, at + r1 * s_stride)
                    t2, t3 = load_wide(s, at + r2 * s_stride), load_wide(s, at + r3 * s_stride)
                    t4, t5 = load_wide(s, at + r4 * s_stride), load_wide(s, at + r5 * s_stride)
                    t6, t7 = load_wide(s, at + r6 * s_stride), load_wide(s, at + r7 * s_stride)
                    for k in range(inner, min(inner + CHUNK, depth)):
                        row, at = load_wide(b, b_at + k * b_stride + column), a_at + k * step
                        t0 += repeat_wide(a, at + top * a_stride) * row
                        t1 += repeat_wide(a, at + r1 * a_stride) * row
                        t2 += repeat_wide(a, at + r2 * a_stride) * row
                        t3 += repeat_wide(a, at + r3 * a_stride) * row
                        t4 += repeat_wide(a, at + r4 * a_stride) * row
                        t5 += repeat_wide(a, at + r5 * a_stride) * row
                        t6 += repeat_wide(a, at + r6 * a_stride) * row
                        t7 += repeat_wide(a, at + r7 * a_stride) * row
                    at = c_at + column
                    store(c, at + top * c_stride, t0)
                    store(c, at + r1 * c_stride, t1)
                    store(c, at + r2 * c_stride, t2)
                    store(c, at + r3 * c_stride, t3)
                    store(c, at + r4 * c_stride, t4)
                    store(c, at + r5 * c_stride, t5)
                    store(c, at + r6 * c_stride, t6)
                    store(c, at + r7 * c_stride, t7)


BAND = 128
"""Rows that are taken through all of a group's products while they are in the cache."""


@kernel
def forward(
    mapped: Floats,
    values: Floats,
    weights: Floats,
    heights: Places,
    inputs: Places,
    outputs: Places,
    has_bias: bool,
) -> None:
    width, mapped, values = mapped.shape[1], mapped.reshape(-1), values.reshape(-1)
    zeros = np.zeros(width, np.float32)
    read = written = matrix = 0
    for group in range(len(heights)):
        depth, count = inputs[group], outputs[group]
        bias = (weights, matrix + depth * count, 0) if has_bias else (zeros, 0, 0)
        for top in range(0, heights[group], BAND):
            height = min(BAND, heights[group] - top)
            product = mapped, written + width - count, width
            _multiply(
                product,
                bias,
                (values, read, depth),
                1,
                (weights, matrix, count),
                (height, depth, count),
            )
            read, written = read + height * depth, written + height * width
        matrix += (depth + has_bias) * count


@kernel
def backward(
    by_value: Floats,
    by_weight: Floats,
    gradient: Floats,
    values: Floats,
    weights: Floats,
    heights: Places,
    inputs: Places,
    outputs: Places,
    has_bias: bool,
) -> None:
    width, gradient = gradient.shape[1], gradient.reshape(-1)
    by_value, values = by_value.reshape(-1), values.reshape(-1)
    if not len(gradient):
        return
    zeros, turned = (
        np.zeros(inputs.max(), np.float32),
        np.empty((inputs * outputs).max(), np.float32),
    )
    read = written = matrix = 0
    for group in range(len(heights)):
        depth, count = inputs[group], outputs[group]
        for top in range(0, depth if heights[group] else 0, WIDTH):
            for column in range(0, count, WIDTH):
                turn(
                    turned,
                    column * depth + top,
                    depth,
                    weights,
                    matrix + top * count + column,
                    count,
                )
        sums, bias = (by_weight, matrix, count), matrix + depth * count
        for top in range(0, heights[group], BAND):
            height, given = (
                min(BAND, heights[group] - top),
                (gradient, written + width - count, width),
            )
            if count:
                _multiply(
                    (by_value, read, depth),
                    (zeros, 0, 0),
                    given,
                    1,
                    (turned, 0, depth),
                    (height, count, depth),
                )
            else:
                by_value[read : read + height * depth] = 0
            _multiply(sums, sums, (values, read, 1), depth, given, (depth, height, count))
            for column in range(0, count * has_bias, WIDE):
                total = load_wide(by_weight, bias + column)
                for row in range(height):
                    total += load_wide(gradient, given[1] + row * width + column)
                store(by_weight, bias + column, total)
            read, written = read + height * depth, written + height * width
        matrix += (depth + has_bias) * count
