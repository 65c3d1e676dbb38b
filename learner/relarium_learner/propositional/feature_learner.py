"""Runs a family on a database: from the features to a fold's forecast."""

import math
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from relarium_learner.constant import Constant
from relarium_learner.features.plan import MOST_FEATURES, plan_features, room_for
from relarium_learner.features.table import FeatureTable
from relarium_learner.learner import Allowance, Forecast
from relarium_learner.options import Options
from relarium_learner.problem import Database, Split
from relarium_learner.propositional.blend import Blend, Voice, weigh
from relarium_learner.propositional.families import Family
from relarium_learner.propositional.influences import influences
from relarium_learner.propositional.lesson import Lesson
from relarium_learner.propositional.material import Material
from relarium_learner.propositional.member import Fitted, Weights, refit
from relarium_learner.propositional.roster import Roster
from relarium_learner.propositional.screening import SCREENED_ROWS, screen

FEATURE_SHARE = 0.3
"""Of the whole budget, at most."""
STRINGS_A_SECOND = 150
TEXT_SECONDS = 45
"""With less left of the whole budget, it does not pay to load a language model."""
REFIT_SHARE, PREDICTION_SHARE = 0.3, 0.08


@dataclass(frozen=True)
class Trained:
    lesson: Lesson
    blend: Blend
    facts: dict[str, Any]
    weights: Weights | None = None


class FeatureLearner:
    """The features hold no label, so they are built once and serve every fold."""

    def __init__(self, family: Family, database: Database, options: Options) -> None:
        self.family, self.database, self.options = family, database, options
        self._is_large = room_for(database.past_rows) < MOST_FEATURES
        self._table: FeatureTable | None = None
        self._roster = Roster(family, database, options)

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        if (trained := self.train(split, allowance)) is None:
            return Forecast(Constant().forecast(split, allowance).values, {"steps": 0})
        lesson = trained.lesson
        with threadpool_limits(1, "blas"):
            values = lesson.aim.forecast(trained.blend.predict(lesson.tested))
        return Forecast(values, trained.facts, tuple(influences(lesson.table, trained.weights)))

    def train(self, split: Split, allowance: Allowance) -> Trained | None:
        """None if there is no time at all."""
        if allowance.seconds_left <= 0:
            return None
        if self._is_screened(split):  # What one fold's labels chose must serve no other.
            table = self._build(split, allowance)
        elif self._table is not None:
            table = self._table
        else:
            table = self._table = self._build(split, allowance.whole or allowance)
            allowance = allowance.renewed()
        lesson = Lesson(table, split, self.options.seed, allowance.seconds_left)
        facts: dict[str, Any] = {"features": len(table.dense), "bags": len(table.bags)}
        if not lesson.held_out or (lesson.targets == lesson.targets[0]).all():
            return Trained(lesson, Blend(lesson.aim, ()), facts)
        # The parts run side by side, and idle BLAS threads would spin against them.
        with threadpool_limits(1, "blas"):
            allowance = allowance.cut(1 - PREDICTION_SHARE)
            first = 1 - REFIT_SHARE * lesson.wants_refit
            members = self._roster.fit(Material(lesson), allowance.cut(first))
            return self._blend(members, lesson, allowance, facts) if members else None

    def _is_screened(self, split: Split) -> bool:
        """Whether there are too many rows for every feature, so that labels choose among them."""
        return self._is_large and len(split.training_rows) >= SCREENED_ROWS

    def _build(self, split: Split, whole: Allowance) -> FeatureTable:
        scheme, seconds = self.family.scheme, whole.seconds_left
        if self._is_screened(split):
            scheme = replace(scheme, is_screened=True)
        if math.isfinite(seconds):
            strings = int(seconds * STRINGS_A_SECOND) * (seconds > TEXT_SECONDS)
            scheme = replace(scheme, most_strings=min(scheme.most_strings, strings))
        plan, computer = plan_features(self.database, scheme)
        allowance = Allowance(time.monotonic() + FEATURE_SHARE * seconds)
        if self._is_screened(split):
            plan = screen(plan, computer, split, allowance.cut(0.4))
        return FeatureTable.of(plan, computer, allowance.deadline)

    def _blend(
        self,
        members: dict[str, Fitted],
        lesson: Lesson,
        allowance: Allowance,
        facts: dict[str, Any],
    ) -> Trained:
        fits = list(members.values())
        if len(self.family.members) == 1:
            weights, sharpness, checked = np.ones(1), np.zeros(1), fits[0].checked
            facts["steps"] = fits[0].steps
        else:
            weights, sharpness, checked = weigh(fits, lesson)
            facts["blend"] = (
                ", ".join(
                    f"{name} {weight:.2f}"
                    for name, weight in zip(members, weights, strict=True)
                    if weight
                )
                or "constant"
            )
            facts["tried"] = len(fits)
        voices, mattered = [], np.zeros_like(fits[0].weights)
        for at in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]:
            fitted = fits[at]
            predictors = (
                refit(fitted, lesson, allowance) if lesson.wants_refit else fitted.predictors
            )
            voices.append(Voice(predictors, fitted.gives_scores, sharpness[at], weights[at]))
            mattered += weights[at] / weights.sum() * fitted.weights / (fitted.weights.sum() or 1)
        facts["validation_loss"] = round(lesson.loss(checked), 4)
        return Trained(lesson, Blend(lesson.aim, tuple(voices)), facts, mattered)
