"""The neighbours of every row through every link, in one set of arrays.

So a hop costs the same few operations however many tables and links there are.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Adjacency:
    """Through link `l`, row `r` of its receiver has the list `lists[first_slots[l] + r]`.

    Rows with equal keys share a list, so a key that is not unique takes no more room than another.
    """

    first_slots: Tensor  # [links]
    lists: Tensor  # [slots] int32
    starts: Tensor  # [lists + 1], positions in `members`
    members: Tensor  # [members] int32, rows of the sender; on a temporal task, earliest first
    stamps: Tensor | None = None  # [members], ascending: list * len(moments) + rank of moment
    moments: Tensor | None = None  # [distinct moments of all rows] float64, ascending

    def spans(self, links: Tensor, rows: Tensor, ranks: Tensor | None) -> tuple[Tensor, Tensor]:
        """Where each list starts, and how many of its members exist at the moment of that rank."""
        lists = self.lists.take(self.first_slots.take(links) + rows).long()
        starts = self.starts.take(lists)
        if ranks is None or self.stamps is None or self.moments is None:
            return starts, self.starts.take(lists + 1) - starts
        ends = torch.searchsorted(self.stamps, lists * len(self.moments) + ranks, right=True)
        return starts, ends - starts

    def to(self, device: torch.device) -> Self:
        return replace(self, **{n: t.to(device) for n, t in vars(self).items() if t is not None})
