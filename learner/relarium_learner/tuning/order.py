"""What a worker is told of a trial."""

from dataclasses import dataclass

from relarium_learner.tuning.adviser import Adviser
from relarium_learner.tuning.outcome import Outcome, State
from relarium_learner.tuning.space import Space


@dataclass(frozen=True)
class Order:
    model: str
    seed: int
    fold: int
    number: int
    space: Space
    earlier: tuple[Outcome, ...]
    """The finished trials of the same fold that this one learns from."""
    steps: int | None
    seconds: float
    closing: float
    """When the search ends, by `time.time`: nodes share no monotonic clock."""

    def adviser(self) -> Adviser:
        return Adviser(self.space, self.earlier, self.seed, self.fold, self.number)

    def unfinished(self, state: State, error: str = "") -> Outcome:
        choice = self.adviser().choice
        return Outcome(fold=self.fold, number=self.number, choice=choice, state=state, error=error)
