"""All that a user can choose about a model. Importing this module does not import torch."""

from dataclasses import dataclass, field
from enum import StrEnum

from relarium_learner.blueprint.size import Size
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.training.recipe import Recipe


class Loading(StrEnum):
    """Where the rows are while a model trains (thesis 4.1.3)."""

    MEMORY = "memory"
    ONLINE = "online"
    """On the server. Each batch is fetched by breadth-first SQL."""
    LOCAL = "local"
    """The same, from a copy on this machine's disk."""


@dataclass(frozen=True)
class Options:
    seed: int = 0
    size: Size = field(default_factory=Size)
    recipe: Recipe = field(default_factory=Recipe)
    reach: Reach | Method = Method.NEIGHBOUR
    """With a method alone, the depth and the fan-out are chosen from the data."""
    loading: Loading = Loading.MEMORY
    pretraining_steps: int = 0
    """Of masked-cell training, before each network sees a label."""
