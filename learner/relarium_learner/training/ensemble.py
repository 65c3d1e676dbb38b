"""The networks that were trained for one fold, and their joint prediction."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from relarium_learner.blueprint.network import Network
from relarium_learner.sampling.feed import Feed
from relarium_learner.sampling.reach import Reach
from relarium_learner.training.devices import prepare_device
from relarium_learner.training.loader import Loader, Positions
from relarium_learner.training.objective import Objective


@dataclass(frozen=True)
class Ensemble:
    networks: tuple[Network | None, ...]
    """None stands for the constant."""
    objective: Objective
    reach: Reach
    batch_size: int

    def predict(
        self, feed: Feed, rows: Positions, random: np.random.Generator
    ) -> NDArray[np.float64]:
        """As `Forecast.values`."""
        loader = Loader(feed, self.reach, self.batch_size, prepare_device(), random)
        constant = torch.zeros(len(rows), len(self.objective.prior))
        values = [
            self.objective.values(
                loader.outputs(network, rows) if network and len(rows) else constant
            )
            for network in self.networks
        ]
        mean: NDArray[np.float64] = np.mean(values, axis=0)
        return mean
