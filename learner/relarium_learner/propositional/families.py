"""The models on features, by name: which features each gets, and which members it blends."""

from dataclasses import dataclass
from enum import StrEnum

from relarium_learner.features.plan import Scheme


class Member(StrEnum):
    LINEAR = "linear"
    KERNEL = "kernel"
    BOOSTING = "boosting"
    FOREST = "forest"
    RANDOM_BOOSTING = "random boosting"
    PERCEPTRON = "perceptron"
    GRAPH = "graph"


@dataclass(frozen=True)
class Family:
    scheme: Scheme
    members: dict[Member, float]
    """In their order, each with its share of the time. What one leaves goes to those after it."""


FAMILIES = {
    "gbdt": Family(Scheme(hops=0, relates=False), {Member.BOOSTING: 1}),
    "propositional": Family(Scheme(), {Member.BOOSTING: 1}),
    "propositional-mlp": Family(Scheme(), {Member.PERCEPTRON: 1}),
    "auto": Family(
        Scheme(most_strings=20_000),
        {
            Member.LINEAR: 2,
            Member.KERNEL: 5,
            Member.BOOSTING: 6,
            Member.FOREST: 2,
            Member.RANDOM_BOOSTING: 4,
            Member.PERCEPTRON: 2,
            Member.GRAPH: 1,
        },
    ),
}
