"""Operations on integers that the sampler and the planner share, on any device."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Distinct:
    values: Tensor  # [distinct], ascending
    places: Tensor  # [keys], positions in `values`
    counts: Tensor  # [distinct]
    examples: Tensor  # [distinct], the position of one key with that value


def ascending(keys: Tensor) -> Tensor:
    """The order that sorts the keys. On the CPU, NumPy's sort is several times as fast."""
    return torch.from_numpy(keys.numpy().argsort()) if keys.is_cpu else keys.argsort()


def distinct(keys: Tensor) -> Distinct:
    order = ascending(keys)
    values, runs, counts = torch.unique_consecutive(
        pick(keys, order), return_inverse=True, return_counts=True
    )
    places = torch.empty_like(runs).scatter_(0, order, runs)
    return Distinct(values, places, counts, pick(order, counts.cumsum(0) - counts))


def pick(values: Tensor, places: Tensor) -> Tensor:
    """`values[places]`, in a third of the time."""
    return values.index_select(0, places)


def count_up(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device)


def spread(counts: Tensor, total: int | None = None) -> tuple[Tensor, Tensor]:
    """For `counts[i]` items of each owner `i`: the owners, and each item's place in its own."""
    owners = torch.repeat_interleave(counts, output_size=total)
    return owners, count_up(len(owners), counts) - pick(counts.cumsum(0) - counts, owners)


def mix(words: Tensor) -> Tensor:
    """A hash of 64-bit words. The sum of some words' hashes is a hash of their multiset."""
    words = (words + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    words = (words ^ (words >> 32)) * 0x14057B7EF767814F
    return words ^ (words >> 29)
