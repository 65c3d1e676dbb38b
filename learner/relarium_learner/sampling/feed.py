"""Where training and prediction get their batches, wherever the rows are kept."""

from typing import Protocol

import torch
from torch import Tensor

from relarium_learner.data.layout import Layout
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.reach import Reach


class Feed(Protocol):
    """`Sampler` is the feed of a graph in memory."""

    @property
    def layout(self) -> Layout: ...

    @property
    def device(self) -> torch.device:
        """Of the seeds, the generator and the batch."""

    def sample(
        self, seeds: Tensor, reach: Reach, random: torch.Generator, share: float = 1.0
    ) -> Batch: ...
