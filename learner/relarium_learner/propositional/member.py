"""What every member of a blend is, and how those that improve step by step are trained."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from relarium_learner.learner import Allowance
from relarium_learner.propositional.lesson import Lesson, Part, Values, View

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
LEAST_GAIN = 5e-4
"""Of the loss so far. A smaller gain does not renew the patience."""

Weights = NDArray[np.float64]
"""How much each of `inputs.sources` mattered."""


class Predictor(Protocol):
    def predict(self, view: View) -> Values: ...


class Pupil(Protocol):
    """One part's model while it learns."""

    def advance(self, steps: int) -> None: ...

    def validation(self) -> Values: ...

    def keep(self) -> None:
        """Marks the present state as the one to finish with."""

    def finish(self) -> tuple[Predictor, Weights]: ...


@dataclass(frozen=True)
class Course:
    """How one kind of model is trained."""

    enrol: Callable[[Part, int, int], Pupil]
    """From a part, a seed and a number of threads."""
    stride: int
    """Steps between two checks."""
    most_steps: int
    patience: int
    """Steps without a gain. It grows with the steps that did gain."""
    gives_scores: bool = False


@dataclass(frozen=True)
class Fitted:
    checked: Values
    """For the lesson's `checked` rows, each from a model that did not see its label."""
    predictors: tuple[Predictor, ...]
    """Their mean is the member's prediction."""
    weights: Weights
    steps: int = 1
    seconds: float = 0
    """That it would take to fit every training row."""
    start_seconds: float = 0
    """Until its first step was done."""
    course: Course | None = None
    gives_scores: bool = False
    """Whether its values for classes are estimates that need not lie between 0 and 1."""


def fit_parts(course: Course, lesson: Lesson, allowance: Allowance) -> Fitted:
    """All parts go in step, and stop where their pooled loss is least: one part's is too noisy."""
    parts, began = lesson.parts, time.monotonic()
    threads, most = max(CORES // len(parts), 1), allowance.steps or course.most_steps
    with ThreadPoolExecutor(CORES) as pool:
        seeds = range(lesson.seed, lesson.seed + len(parts))
        pupils = list(pool.map(course.enrol, parts, seeds, [threads] * len(parts)))

        def advance(pupil: Pupil, steps: int) -> Values:
            pupil.advance(steps)
            return pupil.validation()

        done = gained = best_steps = 0
        least, best, seconds, start, pace = np.inf, np.zeros(0), 0.0, 0.0, 1.0
        while done < most and (allowance.steps or done - gained < course.patience + gained // 8):
            before = time.monotonic()
            steps = min(course.stride - done % course.stride, most - done)
            steps = max(int(min(steps, allowance.seconds_left / pace if done else 1)), 1)
            values = np.vstack(list(pool.map(advance, pupils, [steps] * len(parts))))
            done, loss = done + steps, lesson.loss(values)
            start = start or time.monotonic() - began
            gained = done if loss < least * (1 - LEAST_GAIN) - 1e-7 else gained
            if loss < least or not best_steps:
                least, best, best_steps, seconds = loss, values, done, time.monotonic() - began
                for pupil in pupils:
                    pupil.keep()
            if allowance.seconds_left < (pace := (time.monotonic() - before) / steps + 1e-9):
                break
        predictors, weights = zip(*(pupil.finish() for pupil in pupils), strict=True)
    seconds *= (
        len(lesson.targets) / sum(len(part.targets) for part in parts) * min(len(parts), CORES)
    )
    return Fitted(
        best,
        predictors,
        np.sum(weights, 0),
        best_steps,
        seconds,
        start,
        course,
        course.gives_scores,
    )


def refit(fitted: Fitted, lesson: Lesson, allowance: Allowance) -> tuple[Predictor, ...]:
    """On every training row, for as many steps as did best. Without the time, as it was."""
    if fitted.course is None or allowance.seconds_left < fitted.seconds / 2 + fitted.start_seconds:
        return fitted.predictors
    pupil = fitted.course.enrol(lesson.whole, lesson.seed, CORES)
    for done in range(fitted.steps):
        if allowance.seconds_left < 0:
            if 2 * done < fitted.steps:
                return fitted.predictors
            break
        pupil.advance(1)
    pupil.keep()
    again = pupil.finish()[0]
    # The parts' models add to the mean, unless they lack the latest rows.
    return (again,) if lesson.is_temporal else (again, *fitted.predictors)
