"""The embedder: a vector for each attribute of a row."""

import torch
from torch import Tensor, nn
from torch_frame import TensorFrame, stype

from relarium_learner.data.encoding import RARE
from relarium_learner.data.graph import Shape

COLUMN_SCALE = 0.1
CATEGORY_SCALE = 0.1
"""Categories start close together, so that one seen in few rows adds little noise."""


class Embedder(nn.Module):
    """Embeds numbers linearly and categories by lookup, and a row's degrees as one more column."""

    def __init__(self, shape: Shape, channels: int, dropout: float) -> None:
        super().__init__()
        self.shape, self.dropout = shape, dropout
        self.columns = _normal(COLUMN_SCALE, shape.columns, channels)
        self.slopes = _normal(COLUMN_SCALE, shape.numbers, channels)
        self.missing = _normal(CATEGORY_SCALE, shape.numbers, channels)
        self.categories = nn.Embedding(sum(shape.cardinalities), channels)
        nn.init.normal_(self.categories.weight, std=CATEGORY_SCALE)
        self.degrees = _normal(COLUMN_SCALE / max(shape.degrees, 1) ** 0.5, shape.degrees, channels)
        sizes = torch.tensor(shape.cardinalities, dtype=torch.long)
        self.offsets = nn.Buffer(sizes.cumsum(0) - sizes)  # [categorical columns]

    def forward(self, frame: TensorFrame, degrees: Tensor) -> Tensor:
        parts = []
        if self.shape.numbers:
            numbers = frame.feat_dict[stype.numerical].unsqueeze(-1)  # [rows, columns, 1]
            known = numbers.nan_to_num() * self.slopes
            parts.append(torch.addcmul(known, numbers.isnan().to(known.dtype), self.missing))
        if self.shape.cardinalities:
            codes = frame.feat_dict[stype.categorical]  # [rows, columns]
            if self.training:
                dropped = torch.rand(codes.shape, device=codes.device) < self.dropout
                codes = codes.masked_fill(dropped, RARE)
            parts.append(self.categories(codes + self.offsets))
        if self.shape.has_structure:
            parts.append((degrees.to(self.degrees.dtype) @ self.degrees).unsqueeze(1))
        return torch.cat(parts, dim=1) + self.columns  # [rows, columns, channels]


def _normal(scale: float, count: int, channels: int) -> nn.Parameter:
    return nn.Parameter(scale * torch.randn(count, channels))
