"""How the values of a task's target are spread."""

from collections.abc import Iterable
from dataclasses import dataclass

from relarium.profile import Histogram
from relarium.task import Task
from relarium_webapp.datasets import find_profile
from relarium_webapp.site import Site


@dataclass(frozen=True)
class Bar:
    label: str
    count: int


@dataclass(frozen=True)
class Distribution:
    bars: tuple[Bar, ...]
    ends: tuple[str, str] | None = None
    """Of the axis, if the bars are a histogram's bins."""
    rest: Bar | None = None
    """The values that have no bar."""

    @property
    def tallest(self) -> int:
        return max((bar.count for bar in self.bars), default=0) or 1

    @property
    def total(self) -> int:
        return sum(bar.count for bar in self.bars) + (self.rest.count if self.rest else 0)


def distribution(site: Site, task: Task, most_bars: int) -> Distribution:
    if task.classes:
        sizes = zip(task.classes, task.class_sizes, strict=True)
        return _commonest(sizes, len(task.classes), task.labelled_rows, most_bars)
    profile = find_profile(site, task.dataset).tables[task.target.table][task.target.column]
    if profile.histogram:
        return _binned(profile.histogram)
    return _commonest(profile.top, profile.distinct, task.labelled_rows, most_bars)


def _commonest(
    sizes: Iterable[tuple[str, int]], distinct: int, rows: int, most: int
) -> Distribution:
    bars = tuple(Bar(*size) for size in sorted(sizes, key=lambda size: -size[1])[:most])
    others, left = distinct - len(bars), rows - sum(bar.count for bar in bars)
    rest = Bar(f"{others:,} more", left) if others > 0 and left > 0 else None
    return Distribution(bars, rest=rest)


def _binned(histogram: Histogram) -> Distribution:
    steps = range(len(histogram.counts) + 1)
    # Rounding removes the error of adding up tenths, which shows near zero.
    origin = round(histogram.start / histogram.width)
    edges = [f"{(origin + step) * histogram.width:,.12g}" for step in steps]
    bins = zip(edges, edges[1:], histogram.counts, strict=False)
    bars = tuple(Bar(f"{low} to {high}", count) for low, high, count in bins)
    return Distribution(bars, ends=(edges[0], edges[-1]))
