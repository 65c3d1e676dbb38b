"""A board's standings: one row for each model and author."""

from datetime import UTC

from relarium.metrics import LABELS
from relarium.standings import Run, Standing, Standings
from relarium_webapp.boards import BoardVersion
from relarium_webapp.ranking.paired import LEVEL
from relarium_webapp.ranking.tries import (
    Order,
    Series,
    mean_of,
    read_order,
    seed_values,
    spread_of,
)
from relarium_webapp.ranking.uncertainty import Uncertainty, assess, read_losses
from relarium_webapp.site import Site

EVERY_ROW = slice(None)


def read_standings(site: Site, board: BoardVersion, window: slice = EVERY_ROW) -> Standings:
    """Losses are read only for the rows in `window`, and for the leader."""

    def read() -> Standings:
        order, metric = read_order(site, board), board.task.metric
        shown = order.ranked[window]
        compared = [row.series for row in (*order.ranked[:1], *shown)]
        doubts = assess(compared, metric, read_losses(site, compared))[1:]
        return Standings(
            name=board.name,
            version=board.version,
            metric=metric,
            baseline=board.task.baseline,
            standings=tuple(
                _row(order, metric, row.series, row.rank, doubt)
                for row, doubt in zip(shown, doubts, strict=True)
            ),
            reported=tuple(
                _row(order, metric, row, None, Uncertainty()) for row in order.reported[window]
            ),
        )

    return board.recall(site, (window.start, window.stop), read)


def _row(
    order: Order, metric: str, series: Series, rank: int | None, doubt: Uncertainty
) -> Standing:
    standing = series.standing
    values = seed_values(standing, metric)
    # A checked row's AUROC is not the mean of those seeds that happened to send probabilities.
    enough = all if series.who.provenance.is_ranked else any
    given = [name for name in LABELS if enough(name in one.metrics for one in standing)]
    return Standing(
        **series.who._asdict(),
        rank=rank,
        metrics={name: mean for name in given if (mean := mean_of(standing, name)) is not None},
        seeds=len(values),
        spread=spread_of(values),
        interval=doubt.interval,
        p_value=doubt.p_value,
        tied_with_leader=None if doubt.p_value is None else doubt.p_value > LEVEL,
        tries=len(series.tries),
        withdrawn=series.withdrawn,
        mean_with_withdrawn=mean_of(series.tries, metric) if series.withdrawn else None,
        author_tries=order.tries_by_author[series.who.author],
        runs=tuple(Run(id=e.id, seed=e.seed, value=e.metrics.get(metric)) for e in standing),
        updated_at=standing[-1].created_at.replace(tzinfo=UTC),
    )


def shown_metrics(board: Standings) -> list[str]:
    """The one that ranks, then each other that some row has."""
    given = {name for row in (*board.standings, *board.reported) for name in row.metrics}
    return [board.metric, *(name for name in LABELS if name in given - {board.metric})]
