"""Which members suit a fold, and how its time is dealt among them."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from relarium_learner.learner import Allowance
from relarium_learner.options import Options
from relarium_learner.problem import Database
from relarium_learner.propositional import kernel
from relarium_learner.propositional.boosting import boosting
from relarium_learner.propositional.families import Family, Member
from relarium_learner.propositional.forest import forest
from relarium_learner.propositional.lesson import MANY_ROWS, Lesson
from relarium_learner.propositional.linear import linear
from relarium_learner.propositional.material import Material
from relarium_learner.propositional.member import Course, Fitted, fit_parts

if TYPE_CHECKING:
    from relarium_learner.training.graph_learner import GraphLearner

TORCH_SECONDS = 5
"""With less left of the whole budget, it does not pay to load torch."""
GRAPH_CELLS_A_SECOND = 3_000_000
MOST_BOOSTED_CLASSES = 12
"""Boosting grows a tree for each class. With more, a blend tries it once and briefly."""


class Roster:
    def __init__(self, family: Family, database: Database, options: Options) -> None:
        self._members, self._database, self._options = family.members, database, options
        self._graph: GraphLearner | None = None

    def fit(self, material: Material, allowance: Allowance) -> dict[str, Fitted]:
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
        shares = {m: share * factors.get(m, 1) for m, share in self._members.items()}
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
        cells = sum(rows.height * rows.width for rows in self._database.frames.values())
        if self._graph is None and seconds < cells / GRAPH_CELLS_A_SECOND:
            return
        from relarium_learner.propositional.networks import fit_networks, graph_learner

        self._graph = self._graph or graph_learner(self._database, self._options)
        if fitted := fit_networks(self._graph, lesson, allowance, rivals):
            yield member.value, fitted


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
