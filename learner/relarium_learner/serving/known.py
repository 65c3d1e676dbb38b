"""Tells the rows that a model was trained on from new ones, without keeping their keys."""

from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray


def key_digests(keys: pl.DataFrame) -> NDArray[np.int64]:
    """Unlike Polars' own hash, these outlive an upgrade."""
    texts = zip(*(column.cast(pl.String).to_list() for column in keys.get_columns()), strict=True)
    digests = (blake2b(ascii(key).encode(), digest_size=8).digest() for key in texts)
    return np.frombuffer(bytearray().join(digests), "<i8")
