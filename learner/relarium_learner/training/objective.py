"""What a network's outputs mean, and their loss. Outputs of zero mean the constant prediction."""

from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from relarium_learner.constant import prior
from relarium_learner.problem import Rows, Split


class Objective(Protocol):
    outputs: int

    def loss(self, outputs: Tensor, examples: Rows) -> Tensor:
        """The mean loss. `examples` are positions among the split's training rows."""

    def values(self, outputs: Tensor) -> NDArray[np.float64]:
        """As `Forecast.values`."""


class Classification:
    def __init__(self, split: Split, device: torch.device) -> None:
        self.outputs = len(split.classes)
        self._labels = torch.tensor(split.training_labels, device=device)  # [training rows]
        self._prior = torch.tensor(prior(split), device=device).log().float()  # [classes]

    def loss(self, outputs: Tensor, examples: Rows) -> Tensor:
        return nn.functional.cross_entropy(outputs + self._prior, self._labels[examples])

    def values(self, outputs: Tensor) -> NDArray[np.float64]:
        return (outputs + self._prior).double().softmax(1).cpu().numpy()


class Regression:
    def __init__(self, split: Split, device: torch.device) -> None:
        self.outputs = 1
        labels = split.training_labels
        self._mean, self._scale = float(labels.mean()), float(labels.std()) or 1.0
        scores = (labels - self._mean) / self._scale
        self._labels = torch.tensor(scores, device=device).float()  # [training rows]

    def loss(self, outputs: Tensor, examples: Rows) -> Tensor:
        return nn.functional.mse_loss(outputs[:, 0], self._labels[examples])

    def values(self, outputs: Tensor) -> NDArray[np.float64]:
        return (outputs.double() * self._scale + self._mean).cpu().numpy()


def objective_of(split: Split, device: torch.device) -> Objective:
    return Classification(split, device) if split.classes else Regression(split, device)
