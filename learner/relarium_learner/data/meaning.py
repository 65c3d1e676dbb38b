"""What a column means to a model (thesis 4.1.2)."""

from collections.abc import Mapping
from enum import StrEnum


class Meaning(StrEnum):
    NUMERICAL = "numerical"
    CATEGORICAL = "categorical"
    MULTIVALUED = "multivalued"
    """Categories in one text, parted by commas, semicolons or bars."""
    TIMESTAMP = "timestamp"
    TEXT = "text"
    KEY = "key"
    """It only joins or names rows. A key that also carries meaning has that meaning instead."""
    OMITTED = "omitted"

    @property
    def is_feature(self) -> bool:
        return self not in (Meaning.KEY, Meaning.OMITTED)


Meanings = Mapping[str, Mapping[str, Meaning]]
"""By table, then by column."""

PLAIN = frozenset({Meaning.NUMERICAL, Meaning.CATEGORICAL, Meaning.MULTIVALUED})
"""What the thesis's baseline embedder reads."""
