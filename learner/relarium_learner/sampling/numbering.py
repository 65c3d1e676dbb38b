"""Operations on integers that the sampler and the planner share, on any device."""

import torch
from torch import Tensor


def pick(values: Tensor, places: Tensor) -> Tensor:
    """`values[places]`, in a third of the time."""
    return values.index_select(0, places)


def count_up(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, device=like.device)


def mix(words: Tensor) -> Tensor:
    """A hash of 64-bit words. The sum of some words' hashes is a hash of their multiset."""
    words = (words + 0x2545F4914F6CDD1D) * 0x5851F42D4C957F2D
    words = (words ^ (words >> 32)) * 0x14057B7EF767814F
    return words ^ (words >> 29)
