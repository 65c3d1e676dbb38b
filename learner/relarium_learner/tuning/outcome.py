"""What a trial leaves behind."""

from collections.abc import Iterable
from enum import StrEnum

from relarium.frozen import Frozen
from relarium_learner.tuning.space import Choice


class State(StrEnum):
    COMPLETE = "complete"
    PRUNED = "pruned"
    FAILED = "failed"
    LATE = "late"
    """The search's time ran out before the trial began."""


class Outcome(Frozen):
    fold: int
    number: int
    choice: Choice
    state: State
    fan_out: tuple[int, ...] = ()
    curve: tuple[tuple[int, float], ...] = ()
    """The step and the validation loss at each check."""
    seconds: float = 0
    node: str = ""
    gpus: tuple[str, ...] = ()
    error: str = ""

    @property
    def is_finished(self) -> bool:
        return self.state in (State.COMPLETE, State.PRUNED)

    @property
    def loss(self) -> float:
        return min(loss for _, loss in self.curve)

    @property
    def steps(self) -> int:
        return self.curve[-1][0]


def best(outcomes: Iterable[Outcome]) -> Outcome | None:
    complete = (outcome for outcome in outcomes if outcome.state is State.COMPLETE)
    return min(complete, key=lambda outcome: (outcome.loss, outcome.number), default=None)
