"""Sums up the folds' influences as the leading features, paths and tables."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from heapq import nlargest

from relarium.explanation import Explanation, Share
from relarium.legible import legible
from relarium_learner.learner import Influence

MOST_FEATURES, MOST_PATHS, MOST_TABLES = 15, 8, 8
LONGEST_NAME = 160


def explain(folds: Sequence[Sequence[Influence]]) -> Explanation | None:
    """A fold that tells nothing counts too, so that a share is one of all the predictions."""
    told = [one for fold in folds for one in fold if 0 < one.share < math.inf]

    def leading(name_of: Callable[[Influence], str], most: int) -> tuple[Share, ...]:
        means: dict[str, float] = defaultdict(float)
        for influence in told:
            means[name_of(influence)] += influence.share / len(folds)
        return tuple(
            Share(name=legible(name, LONGEST_NAME), share=share)
            for name in nlargest(most, means, key=means.__getitem__)
            if (share := round(min(float(means[name]), 1.0), 4))
        )

    explanation = Explanation(
        features=leading(lambda one: one.feature, MOST_FEATURES),
        paths=leading(lambda one: one.path, MOST_PATHS),
        tables=leading(lambda one: one.table, MOST_TABLES),
    )
    return explanation if explanation.lists else None
