"""Where the rows are too many for every feature, a sample of training rows chooses among them."""

import lightgbm
import numpy as np

from relarium_learner.features.computer import Computer
from relarium_learner.features.plan import FeaturePlan, room_for
from relarium_learner.features.spans import Scope
from relarium_learner.features.table import compute
from relarium_learner.features.terms import Sort
from relarium_learner.learner import Allowance
from relarium_learner.problem import Split
from relarium_learner.propositional.boosting import SETTINGS
from relarium_learner.propositional.lesson import Aim
from relarium_learner.propositional.member import CORES

SCREENED_ROWS = 12_000
MOST_OUTPUTS = 3
ROUNDS = 30


def screen(
    plan: FeaturePlan, computer: Computer, split: Split, allowance: Allowance
) -> FeaturePlan:
    """Half of the room goes to the simplest features, and half to those that trees gain most by."""
    root, room = computer.root, room_for(computer.database.past_rows)
    if len(plan.terms) <= room:
        return plan
    rows, aim = split.training_rows[:SCREENED_ROWS], Aim.of(split)
    sample = Scope(root.table, rows, None if root.moments is None else root.moments[rows])
    values = compute(plan.terms, computer, sample, allowance.deadline)
    # A category's code has no order.
    values[[term.sort is Sort.CATEGORY for term in plan.terms[: len(values)]]] = 0
    targets, gains = aim.targets(split.training_labels[:SCREENED_ROWS]), np.zeros(len(plan.terms))
    settings = SETTINGS | {"learning_rate": 0.25, "max_bin": 63, "feature_fraction": 0.5}
    settings |= {"num_threads": CORES}
    table = lightgbm.Dataset(values.T, params=settings)
    for output in np.argsort(-aim.prior, kind="stable")[
        : min(len(aim.prior) - 1, MOST_OUTPUTS) or 1
    ]:
        if len(values) > room:
            booster = lightgbm.train(settings, table.set_label(targets[:, output].copy()), ROUNDS)
            gains[: len(values)] += booster.feature_importance("gain")
    gains[: room // 2] = np.inf
    kept = np.sort(np.argsort(-gains, kind="stable")[:room])
    chosen = {"terms": plan.terms, "costs": plan.costs}
    return plan.model_copy(
        update={n: tuple(every[at] for at in kept) for n, every in chosen.items()}
    )
