"""Batch norm over rows that each stand for several."""

import torch
from torch import Tensor, nn

from relarium_learner.kernels.moments import moments, rescale
from relarium_learner.kernels.norm import LEAST_VARIANCE
from relarium_learner.sampling.numbering import pick

MOMENTUM = 0.1
FEWEST_ROWS = 8


class BatchNorm(nn.Module):
    """Of [vectors, channels]. Each vector has a slot, such as its column, with its own statistics.

    The statistics of a handful of rows would erase them, so those get the running statistics.
    """

    def __init__(self, channels: int, slots: int = 1, has_relu: bool = False) -> None:
        super().__init__()
        self.has_relu = has_relu
        self.scale = nn.Parameter(torch.ones(slots, channels))
        self.shift = nn.Parameter(torch.zeros(slots, channels))
        # [slots, 2, channels]: the mean and the variance.
        self.running = nn.Buffer(torch.stack([self.shift, self.scale], dim=1).detach())
        self.batches = nn.Buffer(torch.zeros(slots, 1, 1))

    def forward(
        self, values: Tensor, counts: Tensor | None = None, slots: Tensor | None = None
    ) -> Tensor:
        values = values.to(self.scale.dtype)
        slots = values.new_zeros(len(values), dtype=torch.long) if slots is None else slots
        counts = values.new_ones(len(values)) if counts is None else counts.to(values.dtype)
        mean, variance = (
            self._measure(values, counts, slots) if self.training else self.running
        ).unbind(1)
        scale = self.scale * (variance + LEAST_VARIANCE).rsqrt()
        weights = torch.stack([scale, self.shift.addcmul(mean, scale, value=-1)], dim=1)
        return rescale(values, weights, slots, self.has_relu)

    def _measure(self, values: Tensor, counts: Tensor, slots: Tensor) -> Tensor:
        totals = counts.new_zeros(len(self.scale)).scatter_add_(0, slots, counts)
        mean, square = moments(values, counts / pick(totals, slots), slots, len(totals)).unbind(1)
        found = torch.stack([mean, square.addcmul(mean, mean, value=-1).relu()], dim=1)
        is_enough = (totals >= FEWEST_ROWS)[:, None, None]
        found = torch.where(is_enough, found, self.running)
        with torch.no_grad():
            self.running.lerp_(
                found, self.batches.add_(is_enough).clamp(1, 1 / MOMENTUM).reciprocal()
            )
        return found
