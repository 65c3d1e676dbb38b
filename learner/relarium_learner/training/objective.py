"""What a network's outputs mean, and their loss. Outputs of zero mean the constant prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from relarium.errors import RelariumError

Labels = NDArray[np.int64] | NDArray[np.float64]


@dataclass(frozen=True)
class Objective:
    prior: tuple[float, ...]
    """The share of each class, or the mean."""
    scale: float | None
    """The deviation of the labels, if they are numbers."""

    @classmethod
    def of(cls, labels: Labels, prior: NDArray[np.float64]) -> Self:
        scale = (float(labels.std()) or 1.0) if labels.dtype.kind == "f" else None
        return cls(tuple(prior.tolist()), scale)

    def values(self, outputs: Tensor) -> NDArray[np.float64]:
        """As `Forecast.values`."""
        outputs, prior = outputs.cpu().double(), torch.tensor(self.prior, dtype=torch.float64)
        if self.scale is None:
            return (outputs + prior.log()).softmax(1).numpy()
        return (outputs * self.scale + prior).numpy()


class Loss:
    """The mean loss of outputs for some examples, which are positions among the labels."""

    def __init__(self, objective: Objective, labels: Labels, device: torch.device) -> None:
        self._prior, self._outputs = None, len(objective.prior)
        if objective.scale is None:
            self._prior = torch.tensor(objective.prior, device=device).log()  # [classes]
            self._labels = torch.tensor(labels, device=device)  # [training rows]
        else:
            scores = (labels - objective.prior[0]) / objective.scale
            self._labels = torch.tensor(scores, device=device).float()

    def __call__(self, outputs: Tensor, examples: Tensor) -> Tensor:
        # Another shape could be broadcast, and train in silence.
        if outputs.shape != (len(examples), self._outputs):
            raise RelariumError(
                f"The blueprint's head gave {list(outputs.shape)}. It must give [seeds, outputs], "
                f"here {[len(examples), self._outputs]}."
            )
        if self._prior is None:
            return nn.functional.mse_loss(outputs[:, 0].float(), self._labels[examples])
        return nn.functional.cross_entropy(outputs.float() + self._prior, self._labels[examples])
