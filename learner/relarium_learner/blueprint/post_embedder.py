"""Post-embedders: what happens to a row once, between the embedder and the first layer."""

import torch
from torch import nn

from relarium_learner.blueprint.embedder import SCALE
from relarium_learner.blueprint.part import Part
from relarium_learner.blueprint.rows import Forms, Rows
from relarium_learner.sampling.numbering import pick

LONGEST_WAVE = 10_000


class PositionalEncoding(Part):
    """Adds the transformer's waves of each column's position, at the embeddings' scale."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        channels = torch.arange(forms.channels)
        rates = LONGEST_WAVE ** (-(channels // 2 * 2) / forms.channels)
        angles = torch.arange(max(forms.columns))[:, None] * rates + channels % 2 * torch.pi / 2
        self.waves = nn.Buffer(2 * SCALE * angles.sin(), persistent=False)  # [columns, channels]

    def forward(self, rows: Rows) -> Rows:
        return rows.holding(rows.values + pick(self.waves, rows.grid.places))


class RectifiedNumbers(Part):
    """A ReLU after the linear embedding of each number."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        is_number = [c < form.numbers for _, form in forms.items() for c in range(form.columns)]
        self.is_number = nn.Buffer(torch.tensor(is_number), persistent=False)  # [slots]

    def forward(self, rows: Rows) -> Rows:
        is_number = pick(self.is_number, rows.grid.slots).unsqueeze(1)
        return rows.holding(torch.where(is_number, rows.values.relu(), rows.values))
