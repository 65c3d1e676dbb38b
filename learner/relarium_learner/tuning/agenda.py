"""Decides which trial starts next, what it learns from, and how long it may take."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from relarium_learner.learner import Allowance
from relarium_learner.tuning.journal import Journal
from relarium_learner.tuning.order import Order
from relarium_learner.tuning.outcome import Outcome

LAG = 4
"""With fixed steps, trial N learns from the trials up to N - LAG, and waits for them.

So the search does not depend on which worker is quicker, or on how many there are.
"""
SHORTEST_TRIAL = 2.0
"""Seconds. A small budget runs fewer trials, since shorter ones would tell nothing."""


@dataclass(frozen=True)
class Agenda:
    model: str
    seed: int
    trials: int
    journals: Mapping[int, Journal]
    """By fold."""
    allowance: Allowance
    longest_trial: float
    running: set[tuple[int, int]] = field(default_factory=set)

    def waiting(self) -> list[tuple[int, int]]:
        """Folds and numbers. The folds take turns, so that a budget cuts them all alike."""
        if self.allowance.seconds_left < SHORTEST_TRIAL:
            return []
        return [
            (fold, number)
            for number in range(self.trials)
            for fold, journal in self.journals.items()
            if number not in journal.outcomes and (fold, number) not in self.running
        ]

    @property
    def width(self) -> int:
        """The most trials that could run at once."""
        waiting = len(self.waiting())
        return waiting if self.allowance.steps is None else min(waiting, LAG * len(self.journals))

    def start(self, workers: int) -> Order | None:
        """None if every trial must wait."""
        waiting, steps, left = self.waiting(), self.allowance.steps, self.allowance.seconds_left
        for fold, number in waiting if len(self.running) < workers else ():
            journal = self.journals[fold]
            earlier = journal.finished()
            if steps is not None:
                if any(past not in journal.outcomes for past in range(number - LAG + 1)):
                    continue
                earlier = [outcome for outcome in earlier if outcome.number <= number - LAG]
            share = left * workers / (len(waiting) + len(self.running))
            self.running.add((fold, number))
            return Order(
                model=self.model,
                seed=self.seed,
                fold=fold,
                number=number,
                space=journal.space,
                earlier=tuple(earlier),
                steps=steps,
                seconds=max(min(share, self.longest_trial), SHORTEST_TRIAL),
                closing=time.time() + left,
            )
        return None

    def close(self, outcome: Outcome) -> None:
        self.running.remove((outcome.fold, outcome.number))
        self.journals[outcome.fold].add(outcome)
