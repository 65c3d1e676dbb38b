"""The features of every target row, as a model takes them."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relarium_learner.features.colours import count_colours
from relarium_learner.features.computer import Computer
from relarium_learner.features.plan import FeaturePlan
from relarium_learner.features.related import Related
from relarium_learner.features.spans import Scope
from relarium_learner.features.terms import Op, Term
from relarium_learner.features.walking import Walk
from relarium_learner.problem import Database

LARGEST = 1e30


@dataclass(frozen=True)
class FeatureTable:
    plan: FeaturePlan
    database: Database
    dense: NDArray[np.float32]
    """[terms, rows], with NaN for NULL. A category is its code, which has no order."""
    bags: tuple[sparse.csr_array, ...]
    """Each [rows, items]: one for each of the plan's bags, and then of its smoothed ones."""
    related: tuple[Related, ...]

    @classmethod
    def of(cls, plan: FeaturePlan, computer: Computer, deadline: float = math.inf) -> Self:
        """At the deadline, the plan is cut short: it starts with the simplest features."""
        dense, bags = compute(plan.terms, computer, computer.root, deadline), []
        done = len(dense)
        for term in plan.bags:
            if time.monotonic() > deadline:
                break
            is_colours = term.op is Op.COLOURS
            bags.append(
                count_colours(computer, term) if is_colours else computer.bag(term, computer.root)
            )
        smoothed = tuple(number for number in plan.smoothed if number < len(bags))
        kept = {"terms": plan.terms[:done], "costs": plan.costs[:done], "smoothed": smoothed}
        plan = plan.model_copy(update=kept | {"bags": plan.bags[: len(bags)]})
        bags += [Walk(computer, plan.neighbours).smooth(bags[number]) for number in smoothed]
        related = tuple(Related(computer, relation) for relation in plan.relations)
        return cls(plan, computer.database, dense, tuple(bags), related)

    def relating(self, work: float) -> Self:
        """With the first relations that together take no more `Related.work` than that."""
        kept = []
        for number, related in enumerate(self.related):
            if related.work <= work:
                work -= related.work
                kept.append(number)
        plan = self.plan.model_copy(
            update={"relations": tuple(self.plan.relations[n] for n in kept)}
        )
        return replace(self, plan=plan, related=tuple(self.related[number] for number in kept))


def compute(
    terms: Sequence[Term], computer: Computer, scope: Scope, deadline: float
) -> NDArray[np.float32]:
    """As `FeatureTable.dense`, of the terms that are done by the deadline."""
    rows = len(computer.database.frames[scope.table] if scope.rows is None else scope.rows)
    dense = np.empty((len(terms), rows), np.float32)
    with np.errstate(all="ignore"):
        for done, term in enumerate(terms):
            if term.link >= 0 and time.monotonic() > deadline:
                return dense[:done]
            values = computer.values(term, scope)
            np.clip(values, -LARGEST, LARGEST, out=dense[done], casting="unsafe")
    return dense
