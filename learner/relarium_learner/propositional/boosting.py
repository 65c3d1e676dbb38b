"""Gradient-boosted trees, by LightGBM."""

import threading
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray

from relarium_learner.features.related import Floats
from relarium_learner.propositional.inputs import sources
from relarium_learner.propositional.lesson import Aim, Part, Values, View
from relarium_learner.propositional.material import Dense, Material
from relarium_learner.propositional.member import CORES, Course, Predictor, Weights

SETTINGS: dict[str, Any] = {
    "metric": "None",
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "verbosity": -1,
}
_THREAD = threading.local()
CELLS_OF_A_THREAD = 4_000_000
CELLS_A_SECOND = 6e8
WHOLE_WAY, FASTEST_RATE = 10, 0.3
"""Steps times their rate, that a fit should reach."""


@dataclass(frozen=True)
class Trees:
    inputs: Dense
    text: NDArray[np.uint8]
    """LightGBM's own format."""
    is_classes: bool

    def predict(self, view: View) -> Values:
        _quieten()
        booster = lightgbm.Booster(model_str=self.text.tobytes().decode())
        return _values(
            booster.predict(_matrix(self.inputs, view), num_threads=CORES), self.is_classes
        )


def boosting(material: Material, seconds: float, is_random: bool = False) -> Course:
    """`is_random` draws each threshold at random, which gives smoother trees."""
    lesson = material.lesson
    rows, classes = len(lesson.targets), len(lesson.aim.prior)
    width = material.dense.sources(lesson.parts[0].training).size
    cells = (
        sum(len(part.targets) for part in lesson.parts) * width * (classes if classes > 2 else 1)
    )
    # Where few steps fit into the time, each must go further.
    hurried = min(WHOLE_WAY * cells / CELLS_A_SECOND / max(seconds, 1e-3), FASTEST_RATE)
    settings = SETTINGS | {
        "objective": "l2"
        if not lesson.aim.is_classes
        else "binary"
        if classes == 2
        else "multiclass",
        "num_class": classes if classes > 2 else 1,
        "learning_rate": max(0.05 if classes <= 2 and rows < 5_000 else 0.1, hurried),
        "num_leaves": int(np.clip(np.sqrt(rows) / 3, 6, 127)),
        "min_data_in_leaf": int(np.clip(rows / 60, 3, 20)),
        "feature_fraction": 1 if width <= 3 else float(np.clip(3 / np.sqrt(width), 0.25, 0.7)),
        "bagging_fraction": 0.8,
        "bagging_freq": 1,
        "lambda_l2": 1.0,
        "max_bin": 63 if rows < 5_000 else 255,
        "min_data_in_bin": 1 if rows < 1_000 else 3,
        "extra_trees": is_random,
    }
    return Course(partial(_Pupil, material.dense, lesson.aim, settings), 10, 3_000, 30)


class _Pupil:
    def __init__(
        self, inputs: Dense, aim: Aim, settings: dict[str, Any], part: Part, seed: int, threads: int
    ) -> None:
        self._inputs, self._aim, self._part, self._kept = inputs, aim, part, 0
        matrix = _matrix(inputs, part.training)
        threads = min(threads, 1 + matrix.size // CELLS_OF_A_THREAD)
        settings = settings | {"seed": seed, "num_threads": threads}
        labels = part.targets.argmax(1) if aim.is_classes else part.targets[:, 0]
        training = lightgbm.Dataset(matrix, labels, params=settings)
        self._booster = lightgbm.Booster(settings, training)
        if part.validation is not None:
            held = training.create_valid(_matrix(inputs, part.validation), params=settings)
            self._booster.add_valid(held, "held")

    def advance(self, steps: int) -> None:
        _quieten()
        for _ in range(steps):
            self._booster.update()

    def validation(self) -> Values:
        found = []

        def note(values: Any, _: object) -> tuple[str, float, bool]:
            found.append(values.copy())
            return "", 0.0, False

        self._booster.eval_valid(note)  # It keeps those predictions up to date, tree by tree.
        return _values(found[0], self._aim.is_classes)

    def keep(self) -> None:
        self._kept = self._booster.current_iteration()

    def finish(self) -> tuple[Predictor, Weights]:
        view = self._part.training
        text = np.frombuffer(self._booster.model_to_string(self._kept).encode(), np.uint8)
        gains = self._booster.feature_importance("gain", self._kept)[:-1]
        weights = np.bincount(self._inputs.sources(view), gains, sources(view.table)[2])
        return Trees(self._inputs, text, self._aim.is_classes), weights.astype(np.float64)


def _quieten() -> None:
    """LightGBM prints to standard output from any thread that has not been told otherwise."""
    if not hasattr(_THREAD, "is_quiet"):
        lightgbm.Dataset(np.zeros((1, 1)), params=SETTINGS).construct()
        _THREAD.is_quiet = True


def _matrix(inputs: Dense, view: View) -> Floats:
    """LightGBM refuses a table with no column."""
    return np.hstack([inputs(view), np.zeros((len(view.rows), 1), np.float32)])


def _values(found: Any, is_classes: bool) -> Values:
    values: Values = found.reshape(len(found), -1)
    return np.hstack([1 - values, values]) if is_classes and values.shape[1] == 1 else values
