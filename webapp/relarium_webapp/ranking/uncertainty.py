"""What the tested rows can tell: an interval for each mean, and a test against the leader."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from relarium.catalogue.tables import entries
from relarium.metrics import Floats, resampled_scores
from relarium_webapp.ranking.paired import paired_p_values
from relarium_webapp.ranking.tries import Series, Try, by_seed
from relarium_webapp.site import Site


@dataclass(frozen=True)
class Uncertainty:
    interval: tuple[float, float] | None = None
    p_value: float | None = None


def read_losses(site: Site, rows: Sequence[Series]) -> dict[int, Floats]:
    numbers = {one.id for row in rows for one in row.standing}
    kept = select(entries.c.id, entries.c.losses).where(entries.c.id.in_(numbers))
    # With stale statistics, MariaDB would rather scan the table, losses and all.
    found = site.read(kept.with_hint(entries, "FORCE INDEX (PRIMARY)")) if numbers else []
    return {row["id"]: np.frombuffer(row["losses"], "<f8") for row in found if row["losses"]}


def assess(rows: Sequence[Series], metric: str, losses: dict[int, Floats]) -> list[Uncertainty]:
    """The first of `rows` is the leader. Nothing is said of a row that lacks an entry's losses."""
    known = [n for n, row in enumerate(rows) if all(one.id in losses for one in row.standing)]
    if not known:
        return [Uncertainty()] * len(rows)
    shares = [share for n in known for share in _shares(rows[n])]
    weights = np.array([weight for _, weight in shares])[:, None]
    starts = np.cumsum([0, *(len(rows[n].standing) for n in known[:-1])])

    def row_means(of_entries: Floats) -> Floats:
        return np.add.reduceat(of_entries * weights, starts)

    blocks = np.array([losses[one.id] for one, _ in shares])  # [entries, blocks]
    values = np.array([one.metrics[metric] for one, _ in shares])
    mean_blocks = row_means(blocks)
    if metric == "accuracy":
        # It is linear in the losses, so one resampling of a row's mean serves for all its seeds.
        resampled = resampled_scores(metric, row_means(values[:, None])[:, 0], mean_blocks)
    else:
        resampled = row_means(resampled_scores(metric, values, blocks))  # [rows, 1 + resamples]
    intervals = np.quantile(resampled, [0.025, 0.975], axis=1).T.tolist()
    differences = mean_blocks - mean_blocks[0]
    # Averaging leaves rounding errors of one sign, which the test would take for a difference.
    differences[np.abs(differences) <= 1e-12 * mean_blocks] = 0
    p_values = paired_p_values(differences).tolist() if known[0] == 0 else [None] * len(known)
    found = {
        n: Uncertainty((low, high), p_value)
        for n, (low, high), p_value in zip(known, intervals, p_values, strict=True)
    }
    return [found.get(n, Uncertainty()) for n in range(len(rows))]


def _shares(row: Series) -> list[tuple[Try, float]]:
    seeds = by_seed(row.standing)
    return [(one, 1 / len(seeds) / len(seed)) for seed in seeds for one in seed]
