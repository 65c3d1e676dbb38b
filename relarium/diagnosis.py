"""Where predictions go wrong, in a size that does not grow with the rows or the classes."""

import math
from collections.abc import Sequence

import numpy as np

from relarium.frozen import Frozen
from relarium.legible import legible
from relarium.metrics import Codes, Floats

MOST_CLASSES = 10
HEADING_ROOM = 50
"""Characters for all the headings of a matrix together."""
COLUMNS, ROWS = 48, 30
BANDS = 5
SAMPLE = 20_000
"""Quantiles are taken from at most this many rows, evenly spaced."""
_TAIL = 0.02
# Within these, spans neither overflow nor vanish.
_SMALLEST, _LARGEST = 1e-300, 1e300


class Confusion(Frozen):
    """Rows by actual class, then by predicted class. With `others`, the last of each is theirs."""

    classes: tuple[str, ...]
    others: int
    """How many rarer classes are counted as one."""
    counts: tuple[tuple[int, ...], ...]
    hits: tuple[int, ...]
    """The diagonal, less the rows for which one of the others was taken for another."""

    def labels(self, longest: int) -> tuple[list[str], list[str]]:
        """Of the rows, and of the columns. Names too long to head the columns get numbers."""
        names = [legible(name, longest) for name in self.classes]
        names += [f"{self.others} others"] if self.others else []
        if sum(map(len, names)) <= HEADING_ROOM:
            return names, names
        numbers = [f"#{place}" for place in range(1, len(names) + 1)]
        return [" ".join(pair) for pair in zip(numbers, names, strict=True)], numbers

    @property
    def recalls(self) -> list[float | None]:
        sizes = map(sum, self.counts)
        return [hits / size if size else None for hits, size in zip(self.hits, sizes, strict=True)]


class Band(Frozen):
    """The residuals of the rows whose prediction lies from `low` to `high`."""

    low: float
    high: float
    share: float
    quantiles: tuple[float, float, float]
    """At 10%, 50% and 90%."""


class Residuals(Frozen):
    """A residual is the actual value less the predicted one."""

    predicted_ticks: tuple[float, ...]
    residual_ticks: tuple[float, ...]
    counts: tuple[tuple[int, ...], ...]
    """Rows by residual, then by prediction, in equal bins from the first tick to the last.

    One more bin at each end of each axis holds what lies beyond.
    """
    bands: tuple[Band, ...]


class Diagnosis(Frozen):
    """It has `confusion` for classification, and `residuals` for regression."""

    confusion: Confusion | None = None
    residuals: Residuals | None = None


def confusion(truth: Codes, predicted: Codes, classes: Sequence[str]) -> Confusion:
    sizes = np.bincount(truth, minlength=len(classes))
    size = min(len(classes), MOST_CLASSES)
    named = size - (len(classes) > size)
    kept = np.sort(np.argsort(-sizes, kind="stable")[:named])
    place = np.full(len(classes), named)
    place[kept] = np.arange(named)
    actual = place[truth]
    counts = np.bincount(actual * size + place[predicted], minlength=size * size)
    return Confusion(
        classes=tuple(classes[code] for code in kept),
        others=len(classes) - named,
        counts=counts.reshape(size, size).tolist(),
        hits=np.bincount(actual, truth == predicted, size).astype(np.int64).tolist(),
    )


def residuals(truth: Floats, predicted: Floats) -> Residuals:
    errors = np.clip(truth - predicted, -_LARGEST, _LARGEST)
    sample = slice(None, None, math.ceil(len(errors) / SAMPLE))
    low, high = _bulk(errors[sample])
    across, up = _ticks(*_bulk(predicted[sample])), _ticks(min(low, 0), max(high, 0))
    cells = _bins(errors, up, ROWS) * (COLUMNS + 2) + _bins(predicted, across, COLUMNS)
    counts = np.bincount(cells, minlength=(ROWS + 2) * (COLUMNS + 2))
    return Residuals(
        predicted_ticks=across,
        residual_ticks=up,
        counts=counts.reshape(ROWS + 2, COLUMNS + 2).tolist(),
        bands=_bands(predicted[sample], errors[sample]),
    )


def _bulk(values: Floats) -> tuple[float, float]:
    """The least and the greatest value, but for outliers that would squeeze the rest together."""
    ordered = np.sort(values)
    tail = min(math.ceil(_TAIL * len(ordered)), len(ordered) // 4)
    low, high = ordered[tail], ordered[-1 - tail]
    if reach := (high - low) / 2:
        ordered = ordered[(low - reach <= ordered) & (ordered <= high + reach)]
    return float(ordered[0]), float(ordered[-1])


def _ticks(low: float, high: float) -> tuple[float, ...]:
    """A few round numbers that enclose the range. One without width gets some."""
    size = max(abs(low), abs(high))
    if high - low < max(1e-9 * size, _SMALLEST):
        margin = size / 10 if size > _SMALLEST else 1
        low, high = low - margin, high + margin
    least = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    return tuple(float(f"{count * step:.14g}") for count in steps)


def _bins(values: Floats, ticks: Sequence[float], bins: int) -> Codes:
    """1 to `bins` between the outer ticks, both included. 0 is below them, and `bins` + 1 above."""
    low, high = ticks[0], ticks[-1]
    places = np.clip(values, low, high)
    places -= low
    places *= bins / (high - low)
    found: Codes = np.minimum(places.astype(np.int64), bins - 1)
    found += values >= low
    found += values > high
    return found


def _bands(predicted: Floats, errors: Floats) -> tuple[Band, ...]:
    """About equally many rows in each. Equal predictions stay together."""
    edges = np.quantile(predicted, np.arange(1, BANDS) / BANDS, method="inverted_cdf")
    band = np.searchsorted(edges, predicted)
    return tuple(
        Band(
            low=predicted[inside].min(),
            high=predicted[inside].max(),
            share=inside.mean(),
            quantiles=np.quantile(errors[inside], [0.1, 0.5, 0.9], method="nearest").tolist(),
        )
        for inside in (band == number for number in np.unique(band))
    )
