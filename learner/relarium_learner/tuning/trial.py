"""Runs one trial: one network, judged on rows held out of the training folds."""

import math
import time
from contextlib import suppress
from dataclasses import replace

from relarium_learner.learner import Allowance
from relarium_learner.models import find_blueprint
from relarium_learner.problem import Split
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.devices import place, prepare_device
from relarium_learner.training.graph_learner import GraphLearner
from relarium_learner.tuning.depth import fitting_fan_out
from relarium_learner.tuning.order import Order
from relarium_learner.tuning.outcome import Outcome, State
from relarium_learner.tuning.sharing import SharedGraph
from relarium_learner.tuning.space import Choice

_warm_models: set[str] = set()


class _Stop(Exception):
    """Ends training from inside its watcher."""


def chosen_learner(
    model: str, shared: SharedGraph, split: Split, choice: Choice, seed: int
) -> GraphLearner:
    feed = Sampler(place(shared.graph(), prepare_device()))
    options = choice.options(seed, fitting_fan_out(feed, split.training_rows, choice, seed))
    return GraphLearner(find_blueprint(model, options.size), shared.codebook, feed, options)


def run_trial(order: Order, shared: SharedGraph, split: Split) -> Outcome:
    adviser, split = order.adviser(), replace(split, tested_rows=split.tested_rows[:0])
    learner = chosen_learner(order.model, shared, split, adviser.choice, order.seed)
    if order.steps is None and order.model not in _warm_models:
        # A process's first step loads the kernels, which must not cost one trial its time.
        learner.train(split, Allowance(steps=1))
        _warm_models.add(order.model)
    curve: list[tuple[int, float]] = []
    state = State.COMPLETE

    def watch(step: int, loss: float) -> None:
        nonlocal state
        # Given time, the learner goes on to a second network, which has other validation rows.
        if not math.isfinite(loss) or (curve and step <= curve[-1][0]):
            raise _Stop
        curve.append((step, loss))
        if step != order.steps and adviser.is_hopeless(curve):
            state = State.PRUNED
            raise _Stop

    began = time.monotonic()
    allowance = Allowance(began + min(order.seconds, order.closing - time.time()), order.steps)
    facts = {}
    with suppress(_Stop):
        facts = learner.train(split, allowance, watch)[0].facts
    if facts.get("steps") == 0:
        return order.unfinished(State.LATE)
    if not curve:
        return order.unfinished(State.FAILED, "Its validation loss is not a number.")
    return Outcome(
        fold=order.fold,
        number=order.number,
        choice=adviser.choice,
        state=state,
        fan_out=getattr(learner.options.reach, "limits", ()),
        curve=tuple(curve),
        seconds=round(time.monotonic() - began, 2),
    )
