"""Ridge regression on every feature and item. Conjugate gradients that stop early regularise it
further, so validation chooses the strength without a search."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from relarium_learner.features.related import Floats
from relarium_learner.propositional.inputs import sources
from relarium_learner.propositional.lesson import Part, Values, View
from relarium_learner.propositional.material import Material, Scaled
from relarium_learner.propositional.member import Course, Predictor, Weights
from relarium_learner.propositional.boosting import T

PENALTY = 1.0
LINEAR_RANGE = 5.0


@dataclass(frozen=True)
class Design:
    """The features, each multiplied by how much it is trusted before any label is seen."""

    inputs: Scaled
    trust: Floats

    def __call__(self, view: View) -> tuple[Floats, sparse.csr_array]:
        numbers, bags = self.inputs.numbers(view, LINEAR_RANGE), self.inputs.bags(view)
        bags.data *= self.trust[numbers.shape[1] :][bags.indices]
        return numbers * self.trust[: numbers.shape[1]], bags


@dataclass(frozen=True)
class Line:
    design: Design
    slopes: Floats
    intercepts: Floats

    def predict(self, view: View) -> Values:
        return (_times(self.design(view), self.slopes) + self.intercepts).astype(np.float64)


def linear(material: Material) -> Course:
    view = material.lesson.parts[0].training
    design = Design(material.scaled, material.trust(material.scaled.sources(view)))
    return Course(partial(_Pupil, design), 1, 100, 6)


def _times(matrices: tuple[Floats, sparse.csr_array], slopes: Floats) -> Floats:
    numbers, bags = matrices
    found: Floats = numbers @ slopes[: numbers.shape[1]] + bags @ slopes[numbers.shape[1] :]
    return found


class _Pupil:
    def __init__(self, design: Design, part: Part, seed: int, threads: int) -> None:
        self._design, self._part, self._training = design, part, design(part.training)
        self._held = None if part.validation is None else design(part.validation)
        self._means = np.concatenate([matrix.mean(0) for matrix in self._training])
        self._mean = part.targets.mean(0)
        self._residuals = self._back(part.targets - self._mean)
        self._direction = self._residuals.copy()
        self._slopes = self._kept = np.zeros_like(self._residuals)

    def _back(self, values: Floats) -> Floats:
        return np.vstack([matrix.T @ values for matrix in self._training])

    def advance(self, steps: int) -> None:
        for _ in range(steps):
            moved = _times(self._training, self._direction)
            curve = self._back(moved - moved.mean(0)) + PENALTY * self._direction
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
        return (_times(self._held, self._slopes) + intercepts).astype(np.float64)

    def keep(self) -> None:
        self._kept = self._slopes

    def finish(self) -> tuple[Predictor, Weights]:
        view = self._part.training
        # What each feature adds to the outputs' covariance with the labels.
        parts = (self._kept * self._back(self._part.targets - self._mean)).sum(1)
        weights = np.bincount(self._design.inputs.sources(view), parts, sources(view.table)[2])
        line = Line(self._design, self._kept, self._mean - self._means @ self._kept)
        return line, weights.clip(0).astype(np.float64)
