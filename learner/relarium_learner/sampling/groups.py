"""Rows of many tables, or of many links, in one array."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from relarium_learner.kernels.counting import spread
from relarium_learner.sampling.numbering import pick


@dataclass(frozen=True)
class Groups:
    """Rows in the order of their keys. A key is the number of a table, or of a link."""

    sizes: NDArray[np.int64]  # [all keys], on the host
    keys: Tensor  # [rows], ascending
    counts: Tensor | None = None
    """[rows] float32: how many of a batch's nodes, or edges, each row stands for."""

    def __len__(self) -> int:
        return self.keys.size(0)

    @property
    def weights(self) -> Tensor:
        return (
            torch.ones_like(self.keys, dtype=torch.float32) if self.counts is None else self.counts
        )

    def grid(self, columns: tuple[int, ...]) -> "Grid":
        if columns not in self._grids:
            self._grids[columns] = Grid(self.sizes, self.keys, columns)
        return self._grids[columns]

    @cached_property
    def _grids(self) -> dict[tuple[int, ...], "Grid"]:
        return {}


class Grid:
    """Where the cells of some rows lie, if each key's rows have so many columns: row by row."""

    def __init__(self, sizes: NDArray[np.int64], keys: Tensor, columns: tuple[int, ...]) -> None:
        self.columns, self._keys = columns, keys
        self.lengths, self._columns, self._first_slots = _constants(columns, keys.device)
        self.heights = sizes * self.lengths
        """[all keys], of cells."""
        self.size = int(self.heights.sum())

    @cached_property
    def widths(self) -> Tensor:
        """[rows]"""
        return pick(self._columns, self._keys)

    @cached_property
    def firsts(self) -> Tensor:
        """[rows], the first cell of each."""
        return self.widths.cumsum(0).sub_(self.widths)

    @cached_property
    def _spread(self) -> tuple[Tensor, Tensor]:
        return spread(self.widths, self.size)

    @property
    def rows(self) -> Tensor:
        """[cells]"""
        return self._spread[0]

    @property
    def places(self) -> Tensor:
        """[cells], the column of each in its row."""
        return self._spread[1]

    @cached_property
    def keys(self) -> Tensor:
        """[cells]"""
        return pick(self._keys, self.rows)

    @cached_property
    def slots(self) -> Tensor:
        """[cells], the column of each among the columns of all keys."""
        return pick(self._first_slots, self.keys).add_(self.places)

    def cells_in(self, other: "Grid", rows: Tensor) -> Tensor:
        """[cells]: the same columns of the other grid's `rows`, which has one for each row here."""
        return pick(pick(other.firsts, rows), self.rows).add_(self.places)


@lru_cache(maxsize=256)
def _constants(
    columns: tuple[int, ...], device: torch.device
) -> tuple[NDArray[np.int64], Tensor, Tensor]:
    """Kept, since a copy to a GPU would make the host wait."""
    lengths = np.array(columns, np.int64)
    return (
        lengths,
        torch.tensor(lengths, device=device),
        torch.tensor(lengths.cumsum() - lengths, device=device),
    )
