"""What the API says about a board, and about all boards together."""

from datetime import datetime

from relarium.frozen import Frozen
from relarium.records import Entry, Provenance, Score


class Contender(Frozen):
    """A model in one author's hands. Another author's model of the same name is another."""

    model: str
    author: str
    provenance: Provenance


class Run(Frozen):
    """A standing entry, in brief."""

    id: int
    seed: int | None
    value: float | None
    """Of the board's metric."""


class Standing(Contender):
    """One row of a board."""

    rank: int | None
    metrics: dict[str, float]
    """Means over the seeds."""
    seeds: int
    spread: float | None
    """The standard deviation of the board's metric over the seeds, given two."""
    interval: tuple[float, float] | None = None
    """A 95% bootstrap interval of the mean of the board's metric."""
    p_value: float | None = None
    """Of the paired test against the leader."""
    tied_with_leader: bool | None = None
    tries: int
    """Entries, the withdrawn ones included."""
    withdrawn: int
    mean_with_withdrawn: float | None
    """What the mean would be had nothing been withdrawn. Absent if nothing was."""
    author_tries: int
    """The author's tries on this board, under any model's name."""
    runs: tuple[Run, ...]
    updated_at: datetime


class Standings(Frozen):
    name: str
    version: str
    metric: str
    baseline: Score | None = None
    standings: tuple[Standing, ...] = ()
    """Reproduced and scored rows, best first."""
    reported: tuple[Standing, ...] = ()
    """Self-reported rows, which have no rank."""


class Board(Standings):
    entries: tuple[Entry, ...]
    """The standing entries, in the order of their rows. Each has its row's rank."""


class Edition(Frozen):
    """One version of a board."""

    version: str
    created_at: datetime
    is_current: bool
    entries: int


class Result(Frozen):
    """A contender's row on one board."""

    value: float
    rank: int
    points: float


class Placing(Contender):
    """One row of the leaderboard."""

    rank: int
    points: float
    """The mean over all tasks, entered or not, from 0 to 100."""
    coverage: int
    wins: int
    tries: int
    withdrawn: int
    results: dict[str, Result]
    """By board."""


class Contest(Frozen):
    """A task that the leaderboard counts."""

    board: str
    version: str
    metric: str
    baseline: float | None


class MeanRank(Contender):
    mean_rank: float


class Comparison(Frozen):
    """Friedman's test and Nemenyi's distance, on tasks that each of these models has entered."""

    boards: tuple[str, ...]
    models: tuple[MeanRank, ...]
    """Best first."""
    p_value: float
    critical_difference: float


class Leaderboard(Frozen):
    tasks: tuple[Contest, ...]
    models: tuple[Placing, ...]
    comparison: Comparison | None
