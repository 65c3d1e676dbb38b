"""Turn one column's values into numbers. Each is fitted once, without labels, and can be saved."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.frozen import Frozen
from relarium.schema import Column
from relarium_learner.data.layout import MISSING, MOST_ITEMS, RARE
from relarium_learner.data.values import as_lists, as_names, present

MOST_CATEGORIES = 10_000
MANY_ROWS = 10_000
LINEAR_RANGE = 3.0
"""Standard deviations. Beyond them a value is compressed, so that an outlier cannot dominate."""


class Scale(Frozen):
    unit: float = 1.0
    """Values are first divided by this, since the square of a large double would overflow."""
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, values: NDArray[np.float64]) -> Self:
        known = values[~np.isnan(values)]
        if not len(known):
            return cls()
        unit = np.abs(known).max() or 1.0
        known /= unit
        return cls(unit=unit, mean=known.mean(), deviation=known.std() or 1.0)

    def scores(self, values: NDArray[np.float64]) -> NDArray[np.float32]:
        with np.errstate(over="ignore"):
            scores = (values / self.unit - self.mean) / self.deviation
        far = np.flatnonzero(np.abs(scores) > LINEAR_RANGE)
        edge = np.copysign(LINEAR_RANGE, scores[far])
        scores[far] = edge + np.arcsinh(np.nan_to_num(scores[far]) - edge)
        return scores.astype(np.float32)


class Vocabulary(Frozen):
    names: tuple[str, ...]
    """The values that have a code of their own. Any other, seen or not, is `RARE`."""

    @classmethod
    def of(cls, values: pl.Series, column: Column) -> Self:
        tally = present(values.alias("value")).value_counts()
        return cls._of_tally(as_names(tally["value"], column), tally["count"])

    @classmethod
    def of_items(cls, values: pl.Series, column: Column) -> Self:
        tally = as_lists(values.alias("value"), column).explode().drop_nulls().value_counts()
        return cls._of_tally(tally["value"], tally["count"])

    @classmethod
    def _of_tally(cls, names: pl.Series, counts: pl.Series) -> Self:
        """Frequency alone decides which values get a code: ties are all in or all out."""
        if names.n_unique() < len(names):
            merged = pl.DataFrame([names, counts]).group_by("value").sum()
            names, counts = merged["value"], merged["count"]
        too_few = counts.sort()[-MOST_CATEGORIES - 1] if len(counts) > MOST_CATEGORIES else 1
        kept = (
            names
            if counts.to_numpy().min(initial=too_few + 1) > too_few
            else names.filter(counts > too_few)
        ).to_list()
        return cls(names=tuple(sorted(name for name in kept if name is not None)))

    @property
    def size(self) -> int:
        return RARE + 1 + len(self.names)

    def codes(self, values: pl.Series, column: Column) -> NDArray[np.int32]:
        values = values.alias("value")
        if values.dtype != pl.String or len(values) < MANY_ROWS:
            return self._look_up(as_names(values, column))
        distinct = present(values).unique()  # Collating is slow, so each is collated once.
        places = values.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32)
        codes = np.append(self._look_up(as_names(distinct, column)), np.int32(MISSING))
        return codes.take(places.fill_null(len(distinct)).to_numpy())

    def item_codes(self, values: pl.Series, column: Column) -> NDArray[np.int32]:
        """[rows, MOST_ITEMS], filled up with `MISSING`."""
        lists = as_lists(values.alias("value"), column)
        items = (lists.list.get(place, null_on_oob=True) for place in range(MOST_ITEMS))
        return np.column_stack([self._look_up(item) for item in items])

    def _look_up(self, names: pl.Series) -> NDArray[np.int32]:
        places = names.cast(pl.Enum(self.names), strict=False).to_physical().cast(pl.Int32)
        codes: NDArray[np.int32] = places.fill_null(-1).to_numpy() + np.int32(RARE + 1)
        if names.has_nulls():
            codes[names.is_null().to_numpy()] = MISSING
        return codes
