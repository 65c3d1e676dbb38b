"""The states of rows of all tables, or of all links, as every part of a blueprint takes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from relarium_learner.sampling.groups import Grid, Groups


@dataclass(frozen=True)
class Form:
    """What the rows of one table look like. A reduced model has one column."""

    columns: int
    channels: int
    numbers: int = 0
    """How many of the leading columns are numerical, until a part mixes them."""


@dataclass(frozen=True)
class Forms:
    """Of all tables or links, by key. One that has no rows at this stage has no columns."""

    columns: tuple[int, ...]
    channels: int
    numbers: tuple[int, ...]

    def items(self) -> list[tuple[int, Form]]:
        return [
            (key, Form(columns, self.channels, self.numbers[key]))
            for key, columns in enumerate(self.columns)
            if columns
        ]

    def of(self, keys: list[int | None]) -> Self:
        """The forms of those keys, in their order."""
        columns = tuple(0 if key is None else self.columns[key] for key in keys)
        return replace(self, columns=columns, numbers=tuple(self.numbers[key or 0] for key in keys))

    def reduced(self) -> Self:
        return replace(self, columns=tuple(min(columns, 1) for columns in self.columns))


@dataclass(frozen=True)
class Rows:
    values: Tensor  # [cells, channels]
    groups: Groups
    columns: tuple[int, ...]
    """By key."""

    def __post_init__(self) -> None:
        if self.values.dim() != 2 or self.values.size(0) != self.grid.size:
            raise ValueError(f"{self.grid.size} cells cannot hold {tuple(self.values.shape)}.")

    @property
    def grid(self) -> Grid:
        return self.groups.grid(self.columns)

    def holding(self, values: Tensor) -> "Rows":
        return Rows(values, self.groups, self.columns)

    def split(self) -> dict[int, Tensor]:
        """For each key that has rows: [rows, columns, channels]."""
        parts = self.values.split_with_sizes(self.grid.heights.tolist())
        return {
            key: parts[key].view(size, self.columns[key], self.values.size(1))
            for key, size in enumerate(self.groups.sizes.tolist())
            if size
        }

    @classmethod
    def join(cls, parts: Mapping[int, Tensor], groups: Groups, columns: tuple[int, ...]) -> Self:
        """The reverse of `split`."""
        return cls(torch.cat([part.flatten(0, 1) for part in parts.values()]), groups, columns)
