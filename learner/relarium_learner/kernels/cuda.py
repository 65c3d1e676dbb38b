"""Triton kernels for the two operations that would otherwise take a launch for each group.

A kernel's programs are numbered through all groups. Each finds its own in a table of the groups.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from torch import Tensor

from relarium_learner.kernels.attention import Pairs
from relarium_learner.kernels.linear import Maps
from relarium_learner.kernels.native import Places

TILE, STEP, SPAN = 64, 32, 1024
"""A program makes a square tile of a product from a span of its terms, some at each step."""

Matrix = tuple[Tensor, Any, Any, Any]
"""A flat tensor, and for each group a first position and the strides of rows and of columns."""


class Linear(torch.autograd.Function):
    """As `linear`. Under autocast, the factors are rounded to bfloat16."""

    @staticmethod
    def forward(
        context: Any, values: Tensor, weights: Tensor, heights: Places, maps: Maps
    ) -> Tensor:
        inputs, outputs, width = maps.inputs, maps.outputs, maps.width
        sizes = heights * inputs, heights * width, (inputs + maps.has_bias) * outputs
        read, written, matrices = (size.cumsum() - size for size in sizes)
        written += width - outputs
        is_rough = torch.is_autocast_enabled("cuda")
        context.save_for_backward(values, weights)
        context.work = heights, maps, read, written, matrices, is_rough
        mapped, shape = (
            values.new_zeros(int(heights.sum()), width),
            (heights, inputs + maps.has_bias, outputs),
        )
        factors = (values, read, inputs, 1), (weights, matrices, outputs, 1)
        _multiply((mapped, written, width, 1), *factors, shape, (-1, inputs), is_rough)
        return mapped

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (values, weights), (heights, maps, read, written, matrices, is_rough) = (
            context.saved_tensors,
            context.work,
        )
        inputs, outputs, by_value, by_weight = (
            maps.inputs,
            maps.outputs,
            *map(torch.zeros_like, (values, weights)),
        )
        given, turned = (
            (gradient.contiguous(), written, maps.width, 1),
            (weights, matrices, 1, outputs),
        )
        _multiply(
            (by_value, read, inputs, 1),
            given,
            turned,
            (heights, outputs, inputs),
            (-1, -1),
            is_rough,
        )
        shape, turned = (inputs + maps.has_bias, heights, outputs), (values, read, 1, inputs)
        _multiply((by_weight, matrices, outputs, 1), turned, given, shape, (inputs, -1), is_rough)
        return by_value, by_weight, None, None


class Attend(torch.autograd.Function):
    """As `attend`."""

    @staticmethod
    def forward(
        context: Any, queries: Tensor, contents: Tensor, channels: int, heads: int, pairs: Pairs
    ) -> Tensor:
        sizes, columns = pairs.sizes, pairs.queries
        table, programs = _table(
            contents, sizes * columns, sizes.cumsum() - sizes, columns, pairs.keys
        )
        weights = contents.new_ones(len(pairs.askers)) if pairs.weights is None else pairs.weights
        ends = pairs.askers, pairs.senders, pairs.places, weights
        sizing = (
            queries.size(1),
            contents.size(1),
            math.sqrt(heads / channels),
            table.size(1),
            channels // heads,
            heads,
        )
        context.save_for_backward(queries, contents)
        context.launch = partial(_attend[programs,], table, *ends, *sizing, num_warps=1)
        attended = contents.new_zeros(pairs.cells, channels)
        context.launch(False, attended, queries, contents, queries, contents)
        return attended

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [torch.zeros_like(part) for part in context.saved_tensors]
        context.launch(True, gradient.contiguous(), *context.saved_tensors, *gradients)
        return *gradients, None, None, None


def _multiply(
    product: Matrix,
    left: Matrix,
    right: Matrix,
    shape: tuple[Any, Any, Any],
    ones: tuple[Any, Any],
    is_rough: bool,
) -> None:
    """Adds to the product. `ones` names a row and a column of the left factor that read as 1."""
    height, depth, width = shape
    counts = -(-height // TILE) * -(-width // TILE) * -(-depth // SPAN)
    table, programs = _table(
        product[0], counts, *shape, *product[1:3], *left[1:], *right[1:], *ones
    )
    _product[programs,](
        table, product[0], left[0], right[0], table.size(1), TILE, STEP, SPAN, is_rough
    )


def _table(like: Tensor, programs: Places, *fields: Any) -> tuple[Tensor, int]:
    """[1 + fields, a power of two]: the programs before each group, and then its fields."""
    total, count = int(programs.sum()), len(programs)
    table = torch.empty(
        1 + len(fields), max(16, triton.next_power_of_2(count)), dtype=torch.long, pin_memory=True
    )
    rows = table.numpy()
    rows[0] = total
    for row, field in zip(rows, (np.cumsum(programs) - programs, *fields), strict=True):
        row[:count] = field
    return table.to(like.device, non_blocking=True), total


@triton.jit
def _locate(table, GROUPS: tl.constexpr):
    """The program's column of the table, and its number within its group."""
    group = tl.sum((tl.load(table + tl.arange(0, GROUPS)) <= tl.program_id(0)).to(tl.int32)) - 1
    return table + group, tl.program_id(0) - tl.load(table + group)


@triton.jit
def _product(
    table,
    product,
    left,
    right,
    GROUPS: tl.constexpr,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
    SPAN: tl.constexpr,
    ROUGH: tl.constexpr,
):
    own, number = _locate(table, GROUPS)
    height, depth, width = (
        tl.load(own + GROUPS),
        tl.load(own + 2 * GROUPS),
        tl.load(own + 3 * GROUPS),
    )
    across, down = tl.cdiv(width, TILE), tl.cdiv(height, TILE)
    columns = (number % across * TILE + tl.arange(0, TILE))[None, :]
    rows = (number // across % down * TILE + tl.arange(0, TILE))[:, None]
    first = number // (across * down) * SPAN
    left += tl.load(own + 6 * GROUPS) + rows * tl.load(own + 7 * GROUPS)
    right += tl.load(own + 9 * GROUPS) + columns * tl.load(own + 11 * GROUPS)
    left_step, right_step = tl.load(own + 8 * GROUPS), tl.load(own + 10 * GROUPS)
    one_row, one_column = tl.load(own + 12 * GROUPS), tl.load(own + 13 * GROUPS)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(first, tl.minimum(first + SPAN, depth), STEP):
        terms = start + tl.arange(0, STEP)
        is_one = (rows == one_row) | (terms[None, :] == one_column)
        is_read = (rows < height) & (terms[None, :] < depth) & ~is_one
        a = tl.where(is_one, 1.0, tl.load(left + terms[None, :] * left_step, is_read, 0.0))
        b = tl.load(
            right + terms[:, None] * right_step, (terms[:, None] < depth) & (columns < width), 0.0
        )
        if ROUGH:
            total = tl.dot(a.to(tl.bfloat16), b.to(tl.bfloat16), total)
        else:
            total = tl.dot(a, b, total, input_precision="ieee")
    places = product + tl.load(own + 4 * GROUPS) + rows * tl.load(own + 5 * GROUPS) + columns
    if depth > SPAN:
        tl.atomic_add(places, total, (rows < height) & (columns < width), sem="relaxed")
    else:
        tl.store(places, total, (rows < height) & (columns < width))


@triton.jit
def _attend(
    table, askers, senders, places, weights, query_stride, stride, scale,
    GROUPS: tl.constexpr, DEPTH: tl.constexpr, HEADS: tl.constexpr, BACKWARD: tl.constexpr,
    results, queries, contents, by_query, by_content,
):  # fmt: skip
    """One query of one pair. A cell is [channels of a head, heads]."""
    own, number = _locate(table, GROUPS)
    columns, keys = tl.load(own + 2 * GROUPS), tl.load(own + 3 * GROUPS)
    pair, column = tl.load(own + GROUPS) + number // columns, number % columns
    cell = tl.arange(0, DEPTH)[:, None] * HEADS + tl.arange(0, HEADS)[None, :]
    asked = (tl.load(askers + pair) + column) * query_stride + cell
    first = (tl.load(senders + pair) + 1) * stride - 2 * DEPTH * HEADS + cell
    results += (tl.load(places + pair) + column) * DEPTH * HEADS + cell
    query, weight = tl.load(queries + asked) * scale, tl.load(weights + pair)
    highest = tl.full((1, HEADS), float("-inf"), tl.float32)
    total, mixed = tl.zeros((1, HEADS), tl.float32), tl.zeros((DEPTH, HEADS), tl.float32)
    for key in range(keys):
        score = tl.sum(query * tl.load(contents + first + key * stride), 0, keep_dims=True)
        higher = tl.maximum(highest, score)
        fade, power = tl.exp(highest - higher), tl.exp(score - higher)
        mixed = mixed * fade + power * tl.load(contents + first + key * stride + DEPTH * HEADS)
        total, highest = total * fade + power, higher
    if BACKWARD:
        given, slopes = tl.load(results) * weight, tl.zeros((DEPTH, HEADS), tl.float32)
        mean = tl.sum(given * mixed, 0, keep_dims=True) / total
        for key in range(keys):
            at = first + key * stride
            known, value = tl.load(contents + at), tl.load(contents + at + DEPTH * HEADS)
            share = tl.exp(tl.sum(query * known, 0, keep_dims=True) - highest) / total
            slope = share * (tl.sum(given * value, 0, keep_dims=True) - mean)
            slopes += slope * known
            tl.atomic_add(by_content + at, slope * query, sem="relaxed")
            tl.atomic_add(by_content + at + DEPTH * HEADS, share * given, sem="relaxed")
        tl.atomic_add(by_query + asked, slopes * scale, sem="relaxed")
    else:
        tl.atomic_add(results, mixed * (weight / total), sem="relaxed")
