"""Where we stand against the best peer of a task, and over many tasks."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Self

import numpy as np

from relarium.metrics import error_of, resampled_scores
from relarium.scoring import Verdict

LEVEL = 1.01
FEWEST_ROWS = 150
SOLVED = 0.01
"""Of the rows, for a peer's misses, or of the constant's RMSE."""
ROUNDING = 1e-12


class Standing(StrEnum):
    AHEAD = "ahead"
    LEVEL = "level"
    WITHIN_NOISE = "behind, within noise"
    BEHIND = "behind by more than noise"


@dataclass(frozen=True)
class Result:
    """One model's on one task."""

    name: str
    error: float | None
    """1 - accuracy, or RMSE. A model that failed has none."""
    verdict: Verdict | None = None
    """A carried score has none."""
    failure: str = ""

    @classmethod
    def of(cls, name: str, metric: str, verdict: Verdict) -> Self:
        return cls(name, error_of(metric, verdict.metrics[metric]), verdict)


@dataclass(frozen=True)
class Comparison:
    standing: Standing
    ratio: float
    """Our error over the peer's."""
    counts: bool
    """Whether the ratio enters the mean and the median."""


def best(results: Sequence[Result]) -> tuple[Result, float]:
    """With its error. Of equals, the first."""
    scored = [(result, result.error) for result in results if result.error is not None]
    return min(scored, key=lambda pair: pair[1])


def compare(metric: str, rows: int, ours: Verdict, peers: Sequence[Result]) -> Comparison:
    """The first of `peers` is the constant, and `rows` is the count of labelled rows."""
    (peer, theirs), (_, constant) = best(peers), best(peers[:1])
    own = error_of(metric, ours.metrics[metric])
    if own < theirs - ROUNDING:
        standing = Standing.AHEAD
    elif own <= LEVEL * theirs + ROUNDING:
        standing = Standing.LEVEL
    else:
        is_sure = _surely_worse(metric, ours, peer.verdict, theirs)
        standing = Standing.BEHIND if is_sure else Standing.WITHIN_NOISE
    is_accuracy = metric == "accuracy"
    # One task without a miss would otherwise make the geometric mean zero.
    floor = 0.5 / ours.scored_rows if is_accuracy else ROUNDING
    is_solved = theirs <= SOLVED * (1 if is_accuracy else constant) + ROUNDING
    ratio = max(own, floor) / max(theirs, floor)
    return Comparison(standing, ratio, rows >= FEWEST_ROWS and not is_solved)


def _surely_worse(metric: str, ours: Verdict, peer: Verdict | None, peer_error: float) -> bool:
    if peer is None:
        return peer_error < min(error_of(metric, end) for end in ours.intervals[metric])
    values = np.array([ours.metrics[metric], peer.metrics[metric]])
    own, other = resampled_scores(metric, values, np.array([ours.losses, peer.losses]))[:, 1:]
    excess = other - own if metric == "accuracy" else own - other
    return bool(np.quantile(excess, 0.025) > ROUNDING)


def summarise(comparisons: Sequence[Comparison]) -> dict[str, float]:
    standings = [one.standing for one in comparisons]
    ratios = [one.ratio for one in comparisons if one.counts]
    figures: dict[str, float] = {"tasks": len(standings)}
    figures |= {kind.name.lower(): standings.count(kind) for kind in Standing}
    figures["share_ahead_or_level"] = (figures["ahead"] + figures["level"]) / len(standings)
    figures["tasks_in_the_mean"] = len(ratios)
    if ratios:
        figures["mean_ratio"] = statistics.geometric_mean(ratios)
        figures["median_ratio"] = statistics.median(ratios)
    return figures
