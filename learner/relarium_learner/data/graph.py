"""The heterogeneous tabular graph (thesis 4.1.1). It is tensors alone, and holds no label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.data.cells import NULLS, Cells
from relarium_learner.data.layout import Layout


@dataclass(frozen=True)
class DateColumn:
    """On a temporal task, a cell that holds a date reads as NULL until that date."""

    table: int
    field: str
    """Of `Cells`."""
    column: int
    moments: Tensor  # [rows] float64


@dataclass(frozen=True)
class Graph:
    layout: Layout
    tables: tuple[Cells, ...]
    """Without degrees, which `cells` counts."""
    adjacency: Adjacency
    ranks: Tensor | None = None
    """On a temporal task: for each target row, the position of its moment in the adjacency's."""
    dates: tuple[DateColumn, ...] = ()

    @property
    def device(self) -> torch.device:
        return self.adjacency.lists.device

    @property
    def bytes(self) -> int:
        parts = (self.adjacency, *self.tables, *self.dates)
        return sum(t.nbytes for part in parts for t in vars(part).values() if isinstance(t, Tensor))

    def to(self, device: torch.device) -> Self:
        return replace(
            self,
            tables=tuple(cells.to(device) for cells in self.tables),
            adjacency=self.adjacency.to(device),
            ranks=None if self.ranks is None else self.ranks.to(device),
            dates=tuple(replace(date, moments=date.moments.to(device)) for date in self.dates),
        )

    def cells(self, table: int, rows: Tensor, ranks: Tensor | None = None) -> Cells:
        """The rows as they stood at the moments of those ranks."""
        cells = self.tables[table].take(rows)
        if ranks is not None and (moments := self.adjacency.moments) is not None:
            for date in self.dates:
                if date.table == table:
                    is_later = date.moments[rows] > moments[ranks]
                    column = getattr(cells, date.field)[:, date.column]
                    column.movedim(0, -1).masked_fill_(is_later, NULLS[date.field])
        if table not in self._counted:
            return cells
        links, means, deviations = self._counted[table]
        _, counts = self.adjacency.spans(
            links, rows[:, None], None if ranks is None else ranks[:, None]
        )
        return replace(cells, degrees=(counts.float().log1p() - means) / deviations)

    @cached_property
    def _counted(self) -> dict[int, tuple[Tensor, Tensor, Tensor]]:
        """For each table with degrees: their links, means and deviations."""
        told: dict[int, list[tuple[float, ...]]] = {}
        for number, link in enumerate(self.layout.links):
            if link.degree is not None:
                told.setdefault(link.receiver, []).append((number, *link.degree))
        stacked = {t: torch.tensor(rows, device=self.device).T for t, rows in told.items()}
        return {table: (rows[0].long(), rows[1], rows[2]) for table, rows in stacked.items()}
