"""Post-embedders: what happens to a row once, between the embedder and the first layer."""

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.embedder import SCALE
from relarium_learner.blueprint.part import Form, Liftable, RowWise

LONGEST_WAVE = 10_000


class PositionalEncoding(Liftable):
    """Adds the transformer's waves of each column's position, at the embeddings' scale."""

    def __init__(self, form: Form) -> None:
        super().__init__()
        channels = torch.arange(form.channels)
        rates = LONGEST_WAVE ** (-(channels // 2 * 2) / form.channels)
        angles = torch.arange(form.columns)[:, None] * rates + channels % 2 * torch.pi / 2
        self.waves = nn.Buffer(2 * SCALE * angles.sin(), persistent=False)  # [columns, channels]

    def forward(self, rows: Tensor) -> Tensor:
        return rows + self.waves


def flatten(_: Form) -> nn.Module:
    """All columns side by side, as one."""
    return RowWise(nn.Flatten(), nn.Unflatten(1, (1, -1)))
