"""Groups a board's entries by model and author, and decides how much each one counts."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from math import fsum, hypot, inf, sqrt
from typing import NamedTuple, Self

from sqlalchemy import select

from relarium.catalogue.tables import entries, tokens
from relarium.metrics import badness
from relarium.records import Provenance
from relarium_webapp.boards import BoardVersion
from relarium_webapp.site import Site


class Try(NamedTuple):
    """What ranking needs of an entry: neither its losses nor its details, which are large."""

    id: int
    model: str
    author: str
    provenance: str
    seed: int | None
    metrics: dict[str, float]
    created_at: datetime
    withdrawn_at: datetime | None


class Who(NamedTuple):
    model: str
    author: str
    provenance: Provenance


@dataclass(frozen=True)
class Series:
    """All of one author's tries with one model on one board. At least one stands."""

    who: Who
    tries: Sequence[Try]
    standing: Sequence[Try]

    @property
    def withdrawn(self) -> int:
        return len(self.tries) - len(self.standing)


@dataclass(frozen=True)
class Ranked:
    series: Series
    value: float
    rank: int


@dataclass(frozen=True)
class Order:
    """A board's rows in their order, which takes no losses to find."""

    tries: Sequence[Try]
    ranked: Sequence[Ranked]
    reported: Sequence[Series]

    @classmethod
    def of(cls, tries: Sequence[Try], metric: str) -> Self:
        def claimed(one: Series) -> float:
            value = mean_of(one.standing, metric)
            return inf if value is None else badness(metric, value)

        series = gather(tries)
        reported = sorted((one for one in series if not one.who.provenance.is_ranked), key=claimed)
        return cls(tries, rank_series(series, metric), reported)

    @cached_property
    def entry_ranks(self) -> dict[int, int | None]:
        """Each standing entry's number with its row's rank, in the order of the rows."""
        return {
            **{one.id: row.rank for row in self.ranked for one in row.series.standing},
            **{one.id: None for row in self.reported for one in row.standing},
        }

    @cached_property
    def tries_by_author(self) -> Counter[str]:
        return Counter(one.author for one in self.tries)


def read_order(site: Site, board: BoardVersion) -> Order:
    def read() -> Order:
        named = [tokens.c.name if name == "author" else entries.c[name] for name in Try._fields]
        here = entries.c.board == board.name, entries.c.version == board.version
        query = select(*named).join_from(entries, tokens).where(*here).order_by(entries.c.id)
        # With stale statistics, MariaDB would read every board's entries to find this one's.
        query = query.with_hint(entries, "FORCE INDEX (board)")
        with site.catalogue.connect() as connection:
            return Order.of(list(map(Try._make, connection.execute(query))), board.task.metric)

    return board.recall(site, "order", read)


def gather(tries: Iterable[Try]) -> list[Series]:
    groups: dict[tuple[str, str, str], list[Try]] = defaultdict(list)
    for one in tries:
        groups[one.model, one.author, one.provenance].append(one)
    return [
        Series(Who(model, author, Provenance(provenance)), group, standing)
        for (model, author, provenance), group in groups.items()
        if (standing := [one for one in group if one.withdrawn_at is None])
    ]


def by_seed(tries: Iterable[Try]) -> list[list[Try]]:
    """Tries that name one seed share its weight. A try that names none is a seed of its own.

    A later try never replaces an earlier one, or an author could resubmit until lucky.
    """
    seeds: dict[tuple[bool, int], list[Try]] = defaultdict(list)
    for one in tries:
        seeds[(False, one.id) if one.seed is None else (True, one.seed)].append(one)
    return list(seeds.values())


def seed_values(tries: Iterable[Try], metric: str) -> list[float]:
    seeds = by_seed(one for one in tries if metric in one.metrics)
    return [_mean([one.metrics[metric] for one in seed]) for seed in seeds]


def mean_of(tries: Iterable[Try], metric: str) -> float | None:
    return _mean(values) if (values := seed_values(tries, metric)) else None


def spread_of(values: Sequence[float]) -> float | None:
    """The sample standard deviation. `statistics.stdev` works in fractions, and is slow."""
    if len(values) < 2:
        return None
    mean, scale = _mean(values), sqrt(len(values) - 1)
    return hypot(*((value - mean) / scale for value in values))


def rank_series(series: Iterable[Series], metric: str) -> list[Ranked]:
    """The checked ones, best first. Equal means share a rank, and the earlier comes first."""
    valued = [
        (one, value)
        for one in series
        if one.who.provenance.is_ranked and (value := mean_of(one.standing, metric)) is not None
    ]
    ranks = shared_ranks([badness(metric, value) for _, value in valued])
    ranked = [Ranked(one, value, rank) for (one, value), rank in zip(valued, ranks, strict=True)]
    return sorted(ranked, key=lambda row: row.rank)


def shared_ranks(keys: Sequence[float]) -> list[int]:
    """As in 1, 1, 3, from the lowest key."""
    ordered = sorted(keys)
    return [bisect_left(ordered, key) + 1 for key in keys]


def _mean(values: Sequence[float]) -> float:
    # Dividing first keeps a sum of huge self-reported figures finite.
    return values[0] + fsum(value / len(values) - values[0] / len(values) for value in values)
