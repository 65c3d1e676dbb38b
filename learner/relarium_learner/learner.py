"""What every model is given, and what it gives back."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from relarium_learner.problem import Split


@dataclass(frozen=True)
class Allowance:
    """What training may spend. With no deadline, the clock decides nothing."""

    deadline: float = math.inf
    """By `time.monotonic`."""
    steps: int | None = None
    """For each fold."""
    whole: "Allowance | None" = None
    """That of which this is a share."""
    parts: float = 1

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def share(self, parts: float) -> Self:
        """The first of that many equal parts of the time that is left."""
        deadline = time.monotonic() + self.seconds_left / parts
        return replace(self, deadline=deadline, whole=self, parts=parts)

    def cut(self, fraction: float) -> Self:
        """That much of the time that is left, within the same `whole`."""
        return replace(self, deadline=time.monotonic() + self.seconds_left * fraction)

    def renewed(self) -> "Allowance":
        """After work that serves every part: the same share of what is left now."""
        return self if self.whole is None else self.whole.share(self.parts)


@dataclass(frozen=True)
class Influence:
    """How much of a forecast one feature accounts for."""

    feature: str
    """In words, as `mean of loan → account → order.amount`."""
    path: str
    """As `loan → account → order`."""
    table: str
    """Where the path ends."""
    share: float


@dataclass(frozen=True)
class Forecast:
    values: NDArray[np.float64]
    """[tested rows, classes of the split] of probabilities, or [tested rows, 1] of numbers."""
    facts: dict[str, Any] = field(default_factory=dict)
    """How it was made, for the progress line and the entry."""
    influences: tuple[Influence, ...] = ()
    """Their shares sum to at most one. A model that cannot tell has none."""


class Learner(Protocol):
    def forecast(self, split: Split, allowance: Allowance) -> Forecast: ...
