"""The baseline that looks at no input."""

import numpy as np
from numpy.typing import NDArray

from relarium_learner.learner import Allowance, Forecast
from relarium_learner.problem import Split


class Constant:
    """Predicts the majority class or the mean of the training folds."""

    def forecast(self, split: Split, allowance: Allowance) -> Forecast:
        return Forecast(np.tile(prior(split), (len(split.tested_rows), 1)))


def prior(split: Split) -> NDArray[np.float64]:
    """The share of each class in the training folds, or their mean alone."""
    labels = split.training_labels
    if split.classes:
        counts = np.bincount(labels.astype(np.int64), minlength=len(split.classes))
        return counts / len(labels)
    return np.array([labels.mean()])
