"""Ranks models across all open boards.

A task's points depend on the constant baseline and on the model's own entries, on nothing else. So
nobody's entry moves another's points, and since none are negative, skipping a task never pays.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from relarium.metrics import badness, error_of
from relarium.standings import Comparison, Contest, Leaderboard, MeanRank, Placing, Result
from relarium_webapp.boards import BoardVersion, open_boards
from relarium_webapp.ranking.friedman import critical_difference, friedman_p_value, task_ranks
from relarium_webapp.ranking.tries import Order, Ranked, Try, Who, read_order, shared_ranks
from relarium_webapp.site import Site

MOST_COMPARED = 10
FEWEST_SHARED_TASKS = 2
BATCH = 16
"""Boards whose sum is kept, so that a new score has only its own batch summed anew."""

_WHO = attrgetter(*Who._fields)


class Share(NamedTuple):
    """What some boards give to one model."""

    results: dict[str, Result]
    points: Sequence[float]
    wins: int
    tries: int
    withdrawn: int


@dataclass(frozen=True)
class Tally:
    """What some boards give to the leaderboard."""

    tasks: Sequence[Contest]
    shares: dict[Who, Share]
    rowless: Sequence[Try]
    """Tries of a model on a board where it has no ranked row. They count all the same."""


def read_leaderboard(site: Site) -> Leaderboard:
    def read() -> Leaderboard:
        listed = sorted(open_boards(site), key=lambda board: board.name.casefold())
        starts = range(0, len(listed), BATCH)
        return leaderboard([_read_batch(site, n, listed[n : n + BATCH]) for n in starts])

    return site.memory.recall(read_leaderboard, site.revisions.total, read)


def _read_batch(site: Site, start: int, boards: Sequence[BoardVersion]) -> Tally:
    def read() -> Tally:
        return merge([_read_tally(site, board) for board in boards])

    revision = tuple((board.name, board.version, board.revision(site)) for board in boards)
    return site.memory.recall((_read_batch, start), revision, read)


def _read_tally(site: Site, board: BoardVersion) -> Tally:
    return board.recall(site, "tally", lambda: tally(_contest(board), read_order(site, board)))


def tally(task: Contest, order: Order) -> Tally:
    shares = {row.series.who: _share(task, row) for row in order.ranked}
    return Tally([task], shares, [one for one in order.tries if _WHO(one) not in shares])


def _share(task: Contest, row: Ranked) -> Share:
    earned, series = points(task, row.value), row.series
    results = {task.board: Result(value=row.value, rank=row.rank, points=earned)}
    is_win = row.rank == 1 and earned > 0
    return Share(results, (earned,), is_win, len(series.tries), series.withdrawn)


def merge(tallies: Sequence[Tally]) -> Tally:
    parts: dict[Who, list[Share]] = defaultdict(list)
    for one in tallies:
        for who, share in one.shares.items():
            parts[who].append(share)
    return Tally(
        [task for one in tallies for task in one.tasks],
        {who: _sum(shares) for who, shares in parts.items()},
        [attempt for one in tallies for attempt in one.rowless],
    )


def _sum(shares: Sequence[Share]) -> Share:
    results: dict[str, Result] = {}
    earned = array("d")
    for share in shares:
        results |= share.results
        earned.extend(share.points)
    _, _, wins, tries, withdrawn = zip(*shares, strict=True)
    return Share(results, earned, sum(wins), sum(tries), sum(withdrawn))


def leaderboard(tallies: Sequence[Tally]) -> Leaderboard:
    whole = merge(tallies)
    more_tries = Counter(map(_WHO, whole.rowless))
    more_withdrawn = Counter(_WHO(one) for one in whole.rowless if one.withdrawn_at is not None)
    means = [fsum(share.points) / len(whole.tasks) for share in whole.shares.values()]
    ranks = shared_ranks([badness("points", mean) for mean in means])
    placings = [
        # Validation would visit every result of every board again.
        Placing.model_construct(
            **who._asdict(),
            rank=rank,
            points=mean,
            coverage=len(share.results),
            wins=share.wins,
            tries=share.tries + more_tries[who],
            withdrawn=share.withdrawn + more_withdrawn[who],
            results=share.results,
        )
        for (who, share), mean, rank in zip(whole.shares.items(), means, ranks, strict=True)
    ]
    placings.sort(key=lambda placing: (placing.rank, -placing.coverage))
    comparison = _compare(whole.tasks, placings)
    return Leaderboard(tasks=tuple(whole.tasks), models=tuple(placings), comparison=comparison)


def points(task: Contest, value: float) -> float:
    """The percentage of the baseline's error that a score removes."""
    if task.baseline is None or (room := error_of(task.metric, task.baseline)) <= 0:
        return 0.0
    return 100 * max(0.0, 1 - error_of(task.metric, value) / room)


def _contest(board: BoardVersion) -> Contest:
    task = board.task
    baseline = task.baseline.metrics.get(task.metric) if task.baseline else None
    return Contest(board=board.name, version=board.version, metric=task.metric, baseline=baseline)


def _compare(tasks: Sequence[Contest], placings: Sequence[Placing]) -> Comparison | None:
    chosen, names = _complete_block(placings)
    if len(chosen) < 2:
        return None
    shared = [task for task in tasks if task.board in names]
    errors = [[badness(t.metric, one.results[t.board].value) for one in chosen] for t in shared]
    ranks = task_ranks(np.array(errors))
    models = [
        MeanRank(model=one.model, author=one.author, provenance=one.provenance, mean_rank=mean)
        for one, mean in zip(chosen, ranks.mean(0), strict=True)
    ]
    return Comparison(
        boards=tuple(task.board for task in shared),
        models=tuple(sorted(models, key=lambda model: model.mean_rank)),
        p_value=friedman_p_value(ranks),
        critical_difference=critical_difference(len(chosen), len(shared)),
    )


def _complete_block(placings: Sequence[Placing]) -> tuple[list[Placing], set[str]]:
    """Friedman's test needs every model on every task, so the widest coverage is taken first.

    A further model joins only if half of the tasks that the first two share would remain.
    """
    chosen: list[Placing] = []
    shared: set[str] = set()
    fewest: float = FEWEST_SHARED_TASKS
    for placing in sorted(placings, key=lambda placing: -placing.coverage):
        if len(chosen) == MOST_COMPARED:
            break
        left = shared & placing.results.keys() if chosen else set(placing.results)
        if len(left) >= fewest:
            chosen, shared = [*chosen, placing], left
            if len(chosen) == 2:
                fewest = max(fewest, len(shared) / 2)
    return chosen, shared
