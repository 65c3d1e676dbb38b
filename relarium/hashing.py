"""A hash that is defined here, so that no library's version can change it."""

import numpy as np
from numpy.typing import NDArray


def mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function: a bijection on 64-bit words that looks random."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def shuffled(count: int, seed: int = 0) -> NDArray[np.intp]:
    """The same permutation of `range(count)` on every machine."""
    return np.argsort(mix(np.arange(count, dtype=np.uint64) + np.uint64(seed)))
