"""A board's standings: one row for each model and author."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cached_property
from math import inf
from statistics import stdev
from typing import Self

from relarium.catalogue.tables import entries
from relarium.metrics import LABELS, badness
from relarium.standings import Run, Standing, Standings
from relarium_webapp.boards import BoardVersion
from relarium_webapp.ranking.paired import LEVEL
from relarium_webapp.ranking.tries import (
    Ranked,
    Series,
    Try,
    gather,
    mean_of,
    rank_series,
    read_tries,
    seed_values,
)
from relarium_webapp.ranking.uncertainty import Uncertainty, assess, read_losses
from relarium_webapp.site import Site

EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Ranking:
    """The order of a board's rows, which takes no losses to find."""

    board: BoardVersion
    tries: Sequence[Try]
    ranked: Sequence[Ranked]
    reported: Sequence[Series]

    @classmethod
    def read(cls, site: Site, board: BoardVersion) -> Self:
        tries = read_tries(site, entries.c.board == board.name, entries.c.version == board.version)
        series, metric = gather(tries), board.task.metric

        def claimed(one: Series) -> float:
            value = mean_of(one.standing, metric)
            return inf if value is None else badness(metric, value)

        reported = sorted((one for one in series if not one.who.provenance.is_ranked), key=claimed)
        return cls(board, tries, rank_series(series, metric), reported)

    def entry_ranks(self) -> dict[int, int | None]:
        """Each standing entry's number with its row's rank, in the order of the rows."""
        return {
            **{one.id: row.rank for row in self.ranked for one in row.series.standing},
            **{one.id: None for row in self.reported for one in row.standing},
        }

    def standings(self, site: Site, window: slice = EVERY_ROW) -> Standings:
        """Losses are read only for the rows in `window`, and for the leader."""
        task, shown = self.board.task, self.ranked[window]
        compared = [row.series for row in (*self.ranked[:1], *shown)]
        doubts = assess(compared, task.metric, read_losses(site, compared))[1:]
        return Standings(
            name=self.board.name,
            version=self.board.version,
            metric=task.metric,
            baseline=task.baseline,
            standings=tuple(
                self._row(row.series, row.rank, doubt)
                for row, doubt in zip(shown, doubts, strict=True)
            ),
            reported=tuple(self._row(row, None, Uncertainty()) for row in self.reported[window]),
        )

    @cached_property
    def _tries_by_author(self) -> Counter[str]:
        return Counter(one.author for one in self.tries)

    def _row(self, series: Series, rank: int | None, doubt: Uncertainty) -> Standing:
        metric, standing = self.board.task.metric, series.standing
        values = seed_values(standing, metric)
        # A checked row's AUROC is not the mean of those seeds that happened to send probabilities.
        enough = all if series.who.provenance.is_ranked else any
        given = [name for name in LABELS if enough(name in one.metrics for one in standing)]
        return Standing(
            **series.who._asdict(),
            rank=rank,
            metrics={name: mean for name in given if (mean := mean_of(standing, name)) is not None},
            seeds=len(values),
            spread=stdev(values) if len(values) > 1 else None,
            interval=doubt.interval,
            p_value=doubt.p_value,
            tied_with_leader=None if doubt.p_value is None else doubt.p_value > LEVEL,
            tries=len(series.tries),
            withdrawn=series.withdrawn,
            mean_with_withdrawn=mean_of(series.tries, metric) if series.withdrawn else None,
            author_tries=self._tries_by_author[series.who.author],
            runs=tuple(Run(id=e.id, seed=e.seed, value=e.metrics.get(metric)) for e in standing),
            updated_at=standing[-1].created_at.replace(tzinfo=UTC),
        )


def read_standings(site: Site, board: BoardVersion) -> Standings:
    return Ranking.read(site, board).standings(site)


def shown_metrics(board: Standings) -> list[str]:
    """The one that ranks, then each other that some row has."""
    given = {name for row in (*board.standings, *board.reported) for name in row.metrics}
    return [board.metric, *(name for name in LABELS if name in given - {board.metric})]
