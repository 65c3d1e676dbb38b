"""Lays out the plots of the statistics page. The template draws them."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from relarium.records import Dataset
from relarium_webapp.datasets import list_datasets
from relarium_webapp.memory import remembered
from relarium_webapp.pages import formats
from relarium_webapp.site import Site

LEFT, RIGHT, TOP, BOTTOM = 44, 324, 24, 226
LONGEST_BAR = 180
MOST_BARS = 10


@dataclass(frozen=True)
class Scatter:
    points: Sequence[tuple[Dataset, float, float]]
    x_ticks: Sequence[tuple[str, float]]
    y_ticks: Sequence[tuple[str, float]]
    frame: tuple[int, int, int, int] = LEFT, RIGHT, TOP, BOTTOM


@dataclass(frozen=True)
class Bar:
    label: str
    count: int
    length: float
    query: str
    """Of the search that finds these datasets, if there is one."""


@dataclass(frozen=True)
class Charts:
    scatter: Scatter
    domains: Sequence[Bar]
    sizes: Sequence[Bar]


@remembered
def charts(site: Site) -> Charts | None:
    datasets = list_datasets(site)
    return Charts(scatter(datasets), domains(datasets), sizes(datasets)) if datasets else None


def scatter(datasets: Sequence[Dataset]) -> Scatter:
    """Rows against tables, on logarithmic axes. A dataset with no rows lies at 1."""
    xs, x_ticks = _axis([dataset.table_count for dataset in datasets], LEFT, RIGHT)
    ys, y_ticks = _axis([dataset.row_count for dataset in datasets], BOTTOM, TOP)
    return Scatter(list(zip(datasets, xs, ys, strict=True)), x_ticks, y_ticks)


def domains(datasets: Sequence[Dataset]) -> list[Bar]:
    named = Counter(dataset.domain for dataset in datasets if dataset.domain)
    common = named.most_common(MOST_BARS)
    rows = [(name, count, urlencode({"domain": name})) for name, count in common]
    other = named.total() - sum(count for _, count in common)
    rest = ("Other domains", other, ""), ("Not stated", len(datasets) - named.total(), "")
    return _bars(rows + [row for row in rest if row[1]])


def sizes(datasets: Sequence[Dataset]) -> list[Bar]:
    counts = Counter(len(str(dataset.size)) for dataset in datasets)
    digits = range(min(counts), max(counts) + 1)
    bounds = {n: f"{formats.size(10 ** (n - 1))} to {formats.size(10**n)}" for n in digits}
    return _bars([(bounds[n], counts[n], "") for n in digits])


def _bars(rows: Sequence[tuple[str, int, str]]) -> list[Bar]:
    unit = LONGEST_BAR / max(count for _, count, _ in rows)
    return [Bar(label, count, round(count * unit, 1), query) for label, count, query in rows]


def _axis(
    values: Sequence[int], start: float, end: float
) -> tuple[list[float], list[tuple[str, float]]]:
    """Where each value lies, and a tick at each power of ten."""
    logs = [math.log10(max(value, 1)) for value in values]
    low = math.floor(min(logs))
    high = max(math.ceil(max(logs)), low + 1)

    def place(log: float) -> float:
        return round(start + (end - start) * (log - low) / (high - low), 1)

    return list(map(place, logs)), [(_power(n), place(n)) for n in range(low, high + 1)]


def _power(exponent: int) -> str:
    return f"{10 ** (exponent % 3)}{('', 'k', 'M', 'G', 'T')[exponent // 3]}"
