"""The rows and edges that a sampler drew around some seeds."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import RARE


@dataclass(frozen=True)
class Batch:
    """Nodes and edges are listed by the hop that found them, so each layer needs a prefix of both.

    A node is a row. On a temporal task it is a row as one seed saw it.
    """

    tables: Tensor  # [nodes], the seeds first
    rows: Tensor  # [nodes], rows of those tables in the graph
    places: Tensor  # [nodes], positions in the table's `cells`, ascending within a table
    cells: dict[int, Cells]
    """Of each table that was reached."""
    links: Tensor  # [edges]
    senders: Tensor  # [edges], nodes
    receivers: Tensor  # [edges], nodes
    reached: tuple[int, ...]
    """The number of nodes within 0, 1, 2… hops."""
    drawn: tuple[int, ...]
    """The same, of edges."""

    def to(self, device: torch.device) -> Self:
        moved = {n: t.to(device) for n, t in vars(self).items() if isinstance(t, Tensor)}
        cells = {table: cells.to(device) for table, cells in self.cells.items()}
        return replace(self, **moved, cells=cells)  # type: ignore[arg-type]

    def with_dropout(self, share: float, random: torch.Generator) -> Self:
        """Some categories read as rare ones. It is done here so that lifting stays exact."""

        def dropped(cells: Cells) -> Cells:
            codes = cells.categories
            chances = torch.rand(codes.shape, generator=random, device=codes.device)
            return replace(cells, categories=codes.masked_fill(chances < share, RARE))

        return replace(self, cells={table: dropped(cells) for table, cells in self.cells.items()})
