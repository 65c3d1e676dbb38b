"""Ranks models across all open boards.

A task's points depend on the constant baseline and on the model's own entries, on nothing else. So
nobody's entry moves another's points, and since none are negative, skipping a task never pays.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from operator import attrgetter

import numpy as np

from relarium.metrics import badness, error_of
from relarium.standings import Comparison, Contest, Leaderboard, MeanRank, Placing, Result
from relarium_webapp.boards import BoardVersion, open_boards
from relarium_webapp.ranking.friedman import critical_difference, friedman_p_value, task_ranks
from relarium_webapp.ranking.tries import (
    Order,
    Who,
    read_order,
    shared_ranks,
)
from relarium_webapp.site import Site

MOST_COMPARED = 10
FEWEST_SHARED_TASKS = 2


@dataclass(frozen=True)
class Tally:
    """What one board gives to the leaderboard."""

    task: Contest
    results: dict[Who, Result]
    tries: Counter[tuple[str, str, str]]
    withdrawn: Counter[tuple[str, str, str]]


def read_leaderboard(site: Site) -> Leaderboard:
    def read() -> Leaderboard:
        listed = sorted(open_boards(site), key=lambda board: board.name.casefold())
        return leaderboard([_read_tally(site, board) for board in listed])

    return site.memory.recall(read_leaderboard, site.revisions.total, read)


def _read_tally(site: Site, board: BoardVersion) -> Tally:
    return board.recall(site, "tally", lambda: tally(_contest(board), read_order(site, board)))


def tally(task: Contest, order: Order) -> Tally:
    results = {
        row.series.who: Result(value=row.value, rank=row.rank, points=points(task, row.value))
        for row in order.ranked
    }
    who = attrgetter(*Who._fields)
    withdrawn = (one for one in order.tries if one.withdrawn_at is not None)
    return Tally(task, results, Counter(map(who, order.tries)), Counter(map(who, withdrawn)))


def leaderboard(tallies: Sequence[Tally]) -> Leaderboard:
    tasks = [one.task for one in tallies]
    results: dict[Who, dict[str, Result]] = defaultdict(dict)
    tries: Counter[tuple[str, str, str]] = Counter()
    withdrawn: Counter[tuple[str, str, str]] = Counter()
    for one in tallies:
        tries.update(one.tries)
        withdrawn.update(one.withdrawn)
        for who, result in one.results.items():
            results[who][one.task.board] = result
    means = [fsum(r.points for r in own.values()) / len(tasks) for own in results.values()]
    ranks = shared_ranks([badness("points", mean) for mean in means])
    placings = [
        Placing(
            **who._asdict(),
            rank=rank,
            points=mean,
            coverage=len(own),
            wins=sum(result.rank == 1 and result.points > 0 for result in own.values()),
            tries=tries[who],
            withdrawn=withdrawn[who],
            results=own,
        )
        for (who, own), mean, rank in zip(results.items(), means, ranks, strict=True)
    ]
    placings.sort(key=lambda placing: (placing.rank, -placing.coverage))
    return Leaderboard(
        tasks=tuple(tasks), models=tuple(placings), comparison=_compare(tasks, placings)
    )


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
        left = shared & placing.results.keys() if chosen else set(placing.results)
        if len(left) >= fewest and len(chosen) < MOST_COMPARED:
            chosen, shared = [*chosen, placing], left
            if len(chosen) == 2:
                fewest = max(fewest, len(shared) / 2)
    return chosen, shared
