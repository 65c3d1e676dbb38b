"""Batch norm over rows that each stand for several."""

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.part import Weighted

MOMENTUM = 0.1
LEAST_VARIANCE = 1e-5
FEWEST_ROWS = 8


class BatchNorm(Weighted):
    """Of the last dimension of [rows, 1, channels].

    The statistics of a handful of rows would erase them, so those get the running statistics.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight, self.bias = (
            nn.Parameter(torch.ones(channels)),
            nn.Parameter(torch.zeros(channels)),
        )
        self.mean, self.variance = nn.Buffer(torch.zeros(channels)), nn.Buffer(torch.ones(channels))
        self.batches = nn.Buffer(torch.zeros(()))

    def forward(self, rows: Tensor, counts: Tensor) -> Tensor:
        flat = rows.flatten(1).to(self.weight.dtype)  # [rows, channels]
        if self.training:
            with torch.autocast(flat.device.type, enabled=False):
                centred, variance = self._centre(flat, counts)
        else:
            centred, variance = flat - self.mean, self.variance
        scale = self.weight * (variance + LEAST_VARIANCE).rsqrt()
        return torch.addcmul(self.bias, centred, scale).view(rows.shape)

    def _centre(self, flat: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
        total = counts.sum()
        shares, is_enough = counts.to(flat.dtype) / total, total >= FEWEST_ROWS
        mean = torch.where(is_enough, shares @ flat, self.mean)
        centred = flat - mean
        variance = torch.where(is_enough, shares @ centred.square(), self.variance)
        with torch.no_grad():
            rate = (1 / self.batches.add_(is_enough).clamp(min=1)).clamp(min=MOMENTUM)
            self.mean.lerp_(mean, rate)
            self.variance.lerp_(variance, rate)
        return centred, variance
