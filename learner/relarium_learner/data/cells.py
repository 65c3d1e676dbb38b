"""The encoded attributes of some rows of one table."""

import math
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from relarium_learner.data.layout import MISSING, MOST_ITEMS, Shape

NULLS = {
    "numbers": math.nan,
    "categories": MISSING,
    "bags": MISSING,
    "times": math.nan,
    "texts": MISSING,
    "degrees": 0.0,
}
"""How each field that goes by row holds a NULL."""


@dataclass(frozen=True)
class Cells:
    numbers: Tensor  # [rows, columns] float32, standardised
    categories: Tensor  # [rows, columns] int32
    bags: Tensor  # [rows, columns, items] int32
    times: Tensor  # [rows, columns] float64, days since 1970
    texts: Tensor  # [rows, columns] int32, positions in `sentences`
    degrees: Tensor  # [rows, links] float32, standardised
    sentences: Tensor  # [distinct strings, channels] float16, shared by all rows

    @classmethod
    def null(cls, shape: Shape, rows: int) -> Self:
        return cls(
            torch.full((rows, shape.numbers), math.nan),
            torch.zeros(rows, len(shape.categories), dtype=torch.int32),
            torch.zeros(rows, len(shape.bags), MOST_ITEMS, dtype=torch.int32),
            torch.full((rows, len(shape.times)), math.nan, dtype=torch.float64),
            torch.zeros(rows, shape.texts, dtype=torch.int32),
            torch.zeros(rows, shape.degrees),
            torch.zeros(1, shape.text_channels, dtype=torch.float16),
        )

    def __len__(self) -> int:
        return self.numbers.size(0)

    def by_row(self) -> dict[str, Tensor]:
        return {name: getattr(self, name) for name in NULLS}

    def take(self, rows: Tensor) -> Self:
        return replace(
            self, **{n: cells.index_select(0, rows) for n, cells in self.by_row().items()}
        )

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: cells.to(device) for name, cells in vars(self).items()})

    def words(self) -> Tensor:
        """[rows, words] int32. Two rows are equal here only if all their cells are."""
        filled = [c.flatten(1).view(torch.int32) for c in self.by_row().values() if c.numel()]
        return torch.cat(filled, dim=1) if filled else self.categories
