"""Runs a family on a database: from the features to a fold's forecast."""

import math
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from relarium_learner.constant import Constant
from relarium_learner.features.plan import MOST_FEATURES, plan_features, room_for
from relarium_learner.features.table import FeatureTable
from relarium_learner.learner import Allowance, Forecast, Influence
from relarium_learner.options import Options
from relarium_learner.problem import Database, Split
from relarium_learner.propositional import kernel
from relarium_learner.propositional.blend import Blend, Voice, weigh
from relarium_learner.propositional.boosting import boosting
from relarium_learner.propositional.families import Family, Member
from relarium_learner.propositional.forest import forest
from relarium_learner.propositional.lesson import MANY_ROWS, Lesson
from relarium_learner.propositional.linear import linear
from relarium_learner.propositional.material import Material
from relarium_learner.propositional.member import Course, Fitted, Weights, fit_parts, refit
from relarium_learner.propositional.screening import SCREENED_ROWS, screen

if TYPE_CHECKING:
    from relarium_learner.training.graph_learner import GraphLearner

FEATURE_SHARE = 0.3
"""Of the whole budget, at most."""
STRINGS_A_SECOND = 150
TEXT_SECONDS, TORCH_SECONDS = 45, 5
"""With less left of the whole budget, it does not pay to load a language model, or torch."""
REFIT_SHARE, PREDICTION_SHARE = 0.3, 0.08
MOST_BOOSTED_CLASSES = 12
"""Boosting grows a tree for each class. With more, a blend tries it once and briefly."""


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
        self._graph: GraphLearner | None = None

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        if (trained := self.train(split, allowance)) is None:
            return Forecast(Constant().forecast(split, allowance).values, {"steps": 0})
        lesson = trained.lesson
        with threadpool_limits(1, "blas"):
            values = lesson.aim.forecast(trained.blend.predict(lesson.tested))
        return Forecast(values, trained.facts, tuple(_influences(lesson.table, trained.weights)))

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
            members = self._fit_members(Material(lesson), allowance.cut(first))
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

    def _fit_members(self, material: Material, allowance: Allowance) -> dict[str, Fitted]:
        members: dict[str, Fitted] = {}
        shares = self._suited(material.lesson)
        for member in list(shares):
            if members and allowance.seconds_left <= 0:
                break
            whole = sum(shares.values())
            share = allowance.cut(shares.pop(member) / whole)
            members |= self._fit(member, material, share, list(members.values()))
        return members

    def _suited(self, lesson: Lesson) -> dict[Member, float]:
        has_many_classes = len(lesson.aim.prior) > MOST_BOOSTED_CLASSES
        factors = {
            Member.KERNEL: len(lesson.targets) <= kernel.MOST_ROWS and lesson.is_independent,
            Member.BOOSTING: 1 / 3 if has_many_classes else 1 + len(lesson.targets) / MANY_ROWS,
            Member.RANDOM_BOOSTING: not has_many_classes,
            Member.GRAPH: bool(lesson.table.plan.codebook.links),
        }
        shares = {m: share * factors.get(m, 1) for m, share in self.family.members.items()}
        return {member: share for member, share in shares.items() if share}

    def _fit(
        self, member: Member, material: Material, allowance: Allowance, rivals: list[Fitted]
    ) -> Iterator[tuple[str, Fitted]]:
        lesson = material.lesson
        if member is Member.KERNEL:
            for name, space in kernel.spaces(material):
                if allowance.seconds_left > kernel.seconds_needed(lesson):
                    yield f"{member} on {name}", kernel.fit_kernel(material, space, allowance)
            return
        seconds = (allowance.whole or allowance).seconds_left
        is_dear = member in (Member.PERCEPTRON, Member.GRAPH) and "torch" not in sys.modules
        if rivals and (
            (is_dear and seconds < TORCH_SECONDS) or allowance.seconds_left < _start(rivals)
        ):
            return
        if member is not Member.GRAPH:
            yield (
                member.value,
                fit_parts(_course(member, material, allowance.seconds_left), lesson, allowance),
            )
            return
        from relarium_learner.propositional.networks import fit_networks, graph_learner

        self._graph = self._graph or graph_learner(self.database, self.options)
        if fitted := fit_networks(self._graph, lesson, allowance, rivals):
            yield member.value, fitted

    def _blend(
        self,
        members: dict[str, Fitted],
        lesson: Lesson,
        allowance: Allowance,
        facts: dict[str, Any],
    ) -> Trained:
        fits = list(members.values())
        if len(self.family.members) == 1:
            weights, sharpness, checked = np.ones(1), np.ones(1), fits[0].checked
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


def _start(fits: list[Fitted]) -> float:
    """About how long a member takes to get its inputs ready and to take one step."""
    return max(fitted.start_seconds for fitted in fits)


def _course(member: Member, material: Material, seconds: float) -> Course:
    if member is Member.PERCEPTRON:
        from relarium_learner.propositional.perceptron import perceptron

        return perceptron(material)
    if member in (Member.BOOSTING, Member.RANDOM_BOOSTING):
        return boosting(material, seconds, member is Member.RANDOM_BOOSTING)
    return forest(material) if member is Member.FOREST else linear(material)


def _influences(table: FeatureTable, weights: Weights | None) -> Iterator[Influence]:
    if weights is None:
        return
    plan, wording = table.plan, table.plan.wording()
    terms = (*plan.terms, *plan.bags, *(plan.bags[number] for number in plan.smoothed))
    for source in np.flatnonzero(weights):
        if source >= len(terms):
            told = plan.relations[source - len(terms)].influence(wording)
        else:
            told = wording.influence(terms[source])
            if source >= len(terms) - len(plan.smoothed):
                told = replace(told, feature=f"{told.feature}, with the neighbours' too")
        yield replace(told, share=float(weights[source]))
