"""Names the features that a blend rests on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from relarium_learner.features.table import FeatureTable
from relarium_learner.learner import Influence
from relarium_learner.propositional.member import Weights


def influences(table: FeatureTable, weights: Weights | None) -> Iterator[Influence]:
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
