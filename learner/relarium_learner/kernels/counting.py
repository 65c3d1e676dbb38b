"""Numbering the distinct keys of an array, and listing the items of many owners."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from relarium_learner.kernels.compiling import kernel
from relarium_learner.kernels.native import Places, array


@dataclass(frozen=True)
class Distinct:
    values: Tensor  # [distinct]
    groups: Tensor  # [distinct], ascending
    places: Tensor  # [keys], positions in `values`
    counts: Tensor  # [distinct]
    examples: Tensor  # [distinct], the position of the first key with that value
    sizes: Places  # [groups], on the host


def distinct(keys: Tensor, shift: int = 63, groups: int = 1) -> Distinct:
    """Keys are not negative. The values come by group, `key >> shift`, and then as they appear."""
    if keys.is_cpu:
        values, places, counts, examples, sizes = _distinct(array(keys), shift, groups)
        own, wrap = values >> shift, torch.from_numpy
        return Distinct(wrap(values), wrap(own), wrap(places), wrap(counts), wrap(examples), sizes)
    return _by_sorting(keys, shift, groups)


def spread(counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """For `counts[i]` items of each owner `i`: the owners, and each item's place in its own."""
    if counts.is_cpu:
        found = _spread(array(counts))
        return torch.from_numpy(found[0]), torch.from_numpy(found[1])
    owners = torch.repeat_interleave(counts, output_size=total)
    return owners, torch.arange(len(owners), device=counts.device) - (counts.cumsum(0) - counts)[
        owners
    ]


def _by_sorting(keys: Tensor, shift: int, groups: int) -> Distinct:
    values, places, counts = keys.unique(return_inverse=True, return_counts=True)  # type: ignore[no-untyped-call]
    positions = torch.arange(len(keys), device=keys.device)
    examples = torch.empty_like(values).scatter_reduce_(
        0, places, positions, "amin", include_self=False
    )
    own = values >> shift
    order = examples.add(own, alpha=len(keys)).argsort()
    ranks = torch.empty_like(order).scatter_(0, order, positions[: len(order)])
    starts = torch.searchsorted(own, torch.arange(groups + 1, device=keys.device))
    sizes = np.diff(starts.cpu().numpy())
    return Distinct(values[order], own, ranks[places], counts[order], examples[order], sizes)


@kernel
def _distinct(
    keys: Places, shift: int, groups: int
) -> tuple[Places, Places, Places, Places, Places]:
    bits = 2
    while 1 << bits < 2 * len(keys):
        bits += 1
    table = np.full(1 << bits, -1, np.int32)  # Open addressing: a slot holds a value's number.
    places, firsts, seen = np.empty_like(keys), np.empty_like(keys), np.empty_like(keys)
    sizes, count = np.zeros(groups, np.int64), 0
    for at, key in enumerate(keys):
        slot = np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while table[slot] >= 0 and seen[table[slot]] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], firsts[count], seen[count] = count, at, key
            if not 0 <= key >> shift < groups:
                raise IndexError("A key belongs to no group.")
            sizes[key >> shift] += 1
            count += 1
        places[at] = table[slot]

    values, counts, examples = (
        np.empty(count, np.int64),
        np.zeros(count, np.int64),
        np.empty(count, np.int64),
    )
    free, total = np.empty(groups, np.int64), 0
    for group in range(groups):
        free[group], total = total, total + sizes[group]
    for number in range(count):
        rank = free[seen[number] >> shift]
        free[seen[number] >> shift] += 1
        values[rank], examples[rank], firsts[number] = seen[number], firsts[number], rank
    for at in range(len(keys)):
        places[at] = firsts[places[at]]
        counts[places[at]] += 1
    return values, places, counts, examples, sizes


@kernel
def _spread(counts: Places) -> tuple[Places, Places]:
    total = counts.sum()
    owners, places, at = np.empty(total, np.int64), np.empty(total, np.int64), 0
    for owner, count in enumerate(counts):
        for place in range(count):
            owners[at], places[at] = owner, place
            at += 1
    return owners, places
