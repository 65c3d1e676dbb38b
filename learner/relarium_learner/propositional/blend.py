"""Pools the members' predictions, with weights fitted to rows that none of them had seen.

Each member counts by how far it departs from the constant: in log-probabilities for classes, so
that evidence adds up. The weights need not sum to one, so without a signal the constant is left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from relarium_learner.propositional.lesson import Aim, Lesson, Values, View
from relarium_learner.propositional.member import Fitted, Predictor

PENALTY = 5.0
"""On the squared weights, in the log-likelihood of one row."""
LEAST_WEIGHT = 0.02
MOST_CELLS = 300_000
"""Validation rows times classes."""
SMALLEST_CHANCE = 0.003
SCORE_SLOPE = 4.0
"""From a ridge regression's estimate of a probability to its logit, near one half."""
LARGEST_LOGIT = 9.0

Shares = NDArray[np.float64]


@dataclass(frozen=True)
class Voice:
    """One member's part in a blend."""

    predictors: tuple[Predictor, ...]
    gives_scores: bool
    sharpness: float
    """0 for a model that stands alone, whose values are taken as they are."""
    weight: float


@dataclass(frozen=True)
class Blend:
    aim: Aim
    voices: tuple[Voice, ...]

    def predict(self, view: View) -> Values:
        total = np.zeros((len(view.rows), len(self.aim.prior)))
        for voice in self.voices:
            values = np.mean([predictor.predict(view) for predictor in voice.predictors], 0)
            if not voice.sharpness:
                return np.asarray(values)
            total += voice.weight * _evidence(values, voice.gives_scores, voice.sharpness, self.aim)
        return _pooled(total, self.aim)


class Weighing(NamedTuple):
    weights: Shares
    sharpness: Shares
    checked: Values
    """The blend's own predictions."""


def weigh(members: Sequence[Fitted], lesson: Lesson) -> Weighing:
    aim, rows = lesson.aim, MOST_CELLS // len(lesson.aim.prior) + 1
    targets = lesson.targets[lesson.checked[:rows]].astype(np.float64)
    members = [replace(member, checked=member.checked[:rows]) for member in members]
    sharpness = np.array(
        [_sharpness(one, targets, aim) if aim.is_classes else 1 for one in members]
    )
    evidence = np.array(
        [
            _evidence(m.checked, m.gives_scores, s, aim)
            for m, s in zip(members, sharpness, strict=True)
        ]
    )
    weights = _weights(evidence, targets, aim)
    is_kept = weights >= LEAST_WEIGHT
    weights[~is_kept] = 0
    if is_kept.any() and not is_kept.all():
        weights[is_kept] = _weights(evidence[is_kept], targets, aim)
    return Weighing(weights, sharpness, _pooled(np.tensordot(weights, evidence, 1), aim))


def _departure(values: Values, gives_scores: bool, aim: Aim) -> Values:
    if gives_scores:
        return SCORE_SLOPE * (values - aim.prior)
    return np.log((values + SMALLEST_CHANCE) / (aim.prior + SMALLEST_CHANCE))


def _evidence(values: Values, gives_scores: bool, sharpness: float, aim: Aim) -> Values:
    if not aim.is_classes:
        return values
    chances = _pooled(sharpness * _departure(values, gives_scores, aim), aim)
    return np.log((chances + np.exp(-LARGEST_LOGIT)) / (aim.prior + np.exp(-LARGEST_LOGIT)))  # type: ignore[no-any-return]


def _pooled(evidence: Values, aim: Aim) -> Values:
    return special.softmax(evidence + np.log(aim.prior), 1) if aim.is_classes else evidence


def _sharpness(member: Fitted, targets: Values, aim: Aim) -> float:
    """Calibrates a member, so that the penalty treats all alike."""
    departure = _departure(member.checked, member.gives_scores, aim)

    def loss(sharpness: float) -> float:
        logits = special.log_softmax(sharpness * departure + np.log(aim.prior), 1)
        return float(2 * (sharpness - 1) ** 2 - (logits * targets).sum())

    return float(optimize.minimize_scalar(loss, bounds=(0, 10), options={"xatol": 0.01}).x)


def _weights(evidence: Values, targets: Values, aim: Aim) -> Shares:
    """`evidence` is [members, rows, outputs]."""
    count = len(evidence)
    if not aim.is_classes:
        noise = ((evidence - targets) ** 2).mean((1, 2)).min()
        matrix = np.vstack([evidence[..., 0].T, np.sqrt(2 * PENALTY * noise) * np.eye(count)])
        return optimize.nnls(matrix, np.append(targets, np.zeros(count)))[0]  # type: ignore[no-any-return]

    def loss(weights: Shares) -> tuple[float, Shares]:
        logits = special.log_softmax(np.tensordot(weights, evidence, 1) + np.log(aim.prior), 1)
        slopes = np.tensordot(evidence, np.exp(logits) - targets, 2) + 2 * PENALTY * weights
        return PENALTY * weights @ weights - (logits * targets).sum(), slopes

    start, bounds = np.full(count, 1 / count), [(0, None)] * count
    return optimize.minimize(loss, start, jac=True, bounds=bounds).x  # type: ignore[no-any-return]
