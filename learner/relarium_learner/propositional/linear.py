"""Ridge regression on every feature and item. Conjugate gradients that stop early regularise it
further, so validation chooses the strength without a search."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from relarium_learner.features.related import Floats
from relarium_learner.propositional.inputs import Matrices, leading_items, sources
from relarium_learner.propositional.lesson import Part, Values, View
from relarium_learner.propositional.material import Material, Scaled
from relarium_learner.propositional.member import Course, Predictor, Weights

PENALTY = 1.0
LINEAR_RANGE = 5.0


@dataclass(frozen=True)
class Design:
    """The features, each multiplied by how much it is trusted before any label is seen."""

    inputs: Scaled
    trust: Floats

    def __call__(self, view: View) -> Matrices:
        numbers, bags = self.inputs.numbers(view, LINEAR_RANGE), self.inputs.bags(view)
        bags.data *= self.trust[numbers.shape[1] :][bags.indices]
        return numbers * self.trust[: numbers.shape[1]], bags

    def weights(self, view: View, matrices: Matrices, slopes: Floats, targets: Floats) -> Weights:
        """What each source adds to the covariance of a linear model's outputs with the labels."""
        parts = (slopes * _back(matrices, targets - targets.mean(0))).sum(1)
        found = np.bincount(self.inputs.sources(view), parts, sources(view.table)[2])
        return found.clip(0).astype(np.float64)


@dataclass(frozen=True)
class Line:
    design: Design
    slopes: Floats
    intercepts: Floats

    def predict(self, view: View) -> Values:
        return (_times(self.design(view), self.slopes) + self.intercepts).astype(np.float64)


def design(material: Material, most_items: int | None = None) -> Design:
    inputs = material.scaled
    if most_items is not None:
        inputs = replace(inputs, items=leading_items(inputs.items, 0, most_items))
    return Design(inputs, material.trust(inputs.sources(material.lesson.parts[0].training)))


def linear(material: Material) -> Course:
    return Course(partial(_Pupil, design(material)), 1, 100, 6, gives_scores=True)


def _back(matrices: Matrices, values: Floats) -> Floats:
    return np.vstack([matrix.T @ values for matrix in matrices])


def _times(matrices: Matrices, slopes: Floats) -> Floats:
    numbers, bags = matrices
    found: Floats = numbers @ slopes[: numbers.shape[1]] + bags @ slopes[numbers.shape[1] :]
    return found


class _Pupil:
    def __init__(self, design: Design, part: Part, seed: int, threads: int) -> None:
        self._design, self._part, self._training = design, part, design(part.training)
        self._held = None if part.validation is None else design(part.validation)
        self._means = np.concatenate([matrix.mean(0) for matrix in self._training])
        self._mean = part.targets.mean(0)
        self._residuals = _back(self._training, part.targets - self._mean)
        self._direction = self._residuals.copy()
        self._slopes = self._kept = np.zeros_like(self._residuals)

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            moved = _times(self._training, self._direction)
            curve = _back(self._training, moved - moved.mean(0)) + PENALTY * self._direction
            before = (self._residuals**2).sum(0) + 1e-20
            length = before / ((self._direction * curve).sum(0) + 1e-20)
            self._slopes = self._slopes + length * self._direction
            self._residuals -= length * curve
            self._direction = (
                self._residuals + (self._residuals**2).sum(0) / before * self._direction
            )

    def validation(self) -> Values:
        assert self._held is not None
        intercepts = self._mean - self._means @ self._slopes
        return np.asarray(_times(self._held, self._slopes) + intercepts, np.float64)

    def keep(self) -> None:
        self._kept = self._slopes

    def finish(self) -> tuple[Predictor, Weights]:
        line = Line(self._design, self._kept, self._mean - self._means @ self._kept)
        view, targets = self._part.training, self._part.targets
        return line, self._design.weights(view, self._training, self._kept, targets)
