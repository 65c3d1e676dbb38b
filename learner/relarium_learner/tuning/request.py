"""What a user asks of a search. Importing this module imports neither torch nor Ray."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from relarium_learner.tuning.cluster import Cluster

TRIALS = 16


@dataclass(frozen=True)
class Search:
    folder: Path
    model: str = "dbformer"
    trials: int = TRIALS
    """For each fold."""
    budget: float = math.inf
    steps: int | None = None
    seed: int = 0
    fold: int | None = None
    cluster: Cluster = field(default_factory=Cluster)
    tracking: str | None = field(default=None, repr=False)
