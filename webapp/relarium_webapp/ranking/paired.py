"""A paired permutation test on the blocks of two rows' losses.

If two models are as good as each other, the difference in each block is as likely to have either
sign. A t-test would be quicker, but it errs too often when the models disagree on only a few rows.
"""

from functools import cache

import numpy as np

from relarium.hashing import mix
from relarium.metrics import BLOCKS, Floats

LEVEL = 0.05
FLIPS = 1_999


def paired_p_values(differences: Floats) -> Floats:
    """The two-sided p-value of each row of `differences`, which is [pairs, blocks]."""
    flipped = np.abs(differences @ _signs()[: differences.shape[1]])  # [pairs, flips]
    # Sums that are equal on paper may differ in their last digits, and must count as equal.
    slack = 1e-12 * np.abs(differences).sum(1)
    observed = np.abs(differences.sum(1)) - slack
    p_values: Floats = (1 + (flipped >= observed[:, None]).sum(1)) / (1 + FLIPS)
    return p_values


@cache
def _signs() -> Floats:
    """The same on every machine, as [blocks, flips]."""
    bits = mix(np.arange(BLOCKS * FLIPS, dtype=np.uint64)) >> np.uint64(63)
    return np.where(bits, 1.0, -1.0).reshape(BLOCKS, FLIPS)
