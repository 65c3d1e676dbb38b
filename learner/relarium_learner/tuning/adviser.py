"""Optuna's part in one trial: what to try, and when to give up."""

from collections.abc import Sequence

import numpy as np
import optuna
from optuna.trial import TrialState

from relarium_learner.tuning.outcome import Outcome, State
from relarium_learner.tuning.space import Choice, Space

RANDOM_TRIALS = 4
"""With fewer earlier trials than this, a proposal is random."""
FEWEST_RIVALS = 3
RUNGS = tuple(40 << doubling for doubling in range(20))
"""The steps at which trials are compared. Their checks fall on steps that vary with the batch."""

Curve = Sequence[tuple[int, float]]


class Adviser:
    """Its advice follows from its arguments alone, so a kill or another node changes none of it."""

    def __init__(
        self, space: Space, earlier: Sequence[Outcome], seed: int, fold: int, number: int
    ) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        state = int(np.random.default_rng([seed, fold, number]).integers(2**32))
        study = optuna.create_study(
            sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=state),
            pruner=optuna.pruners.MedianPruner(FEWEST_RIVALS),
        )
        distributions = space.distributions()
        study.add_trials(
            optuna.trial.create_trial(
                state=TrialState.PRUNED if past.state is State.PRUNED else TrialState.COMPLETE,
                value=past.loss,
                params=past.choice.model_dump(),
                distributions=distributions,
                intermediate_values=_at_rungs(past.curve),
            )
            for past in earlier
        )
        if number == 0:
            study.enqueue_trial(space.usual().model_dump())
        self._trial = study.ask(distributions)
        self._told: set[int] = set()
        proposed = self._trial.params
        self.choice = Choice(**proposed | {"learning_rate": f"{proposed['learning_rate']:.2g}"})

    def is_hopeless(self, curve: Curve) -> bool:
        """Whether the trial has just passed a rung, and is behind the median of earlier trials."""
        passed = {rung: loss for rung, loss in _at_rungs(curve).items() if rung not in self._told}
        for rung, loss in passed.items():
            self._trial.report(loss, rung)
        self._told |= passed.keys()
        return bool(passed) and self._trial.should_prune()


def _at_rungs(curve: Curve) -> dict[int, float]:
    """The best loss up to the first check at or after each rung."""
    losses: dict[int, float] = {}
    least = np.inf
    for step, loss in curve:
        least = min(least, loss)
        losses |= {rung: least for rung in RUNGS if rung <= step and rung not in losses}
    return losses
