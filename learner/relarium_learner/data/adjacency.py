"""Lists of neighbours, and random draws from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relarium_learner.problem import Rows


@dataclass(frozen=True)
class Adjacency:
    """Row `r` has the neighbours `members[starts[r] : starts[r + 1]]`."""

    starts: Rows
    members: Rows

    @classmethod
    def of(cls, owners: Rows, members: Rows, owner_count: int, random: np.random.Generator) -> Self:
        """Each list is shuffled, so that no draw from it reflects the order of the keys."""
        order = random.permutation(len(owners))
        order = order[np.argsort(owners[order], kind="stable")]
        ends = np.bincount(owners, minlength=owner_count).cumsum()
        return cls(np.concatenate([[0], ends]), members[order])

    def degrees(self, owners: Rows) -> Rows:
        return self.starts[owners + 1] - self.starts[owners]

    def draw(
        self, owners: Rows, limit: int | Rows, random: np.random.Generator
    ) -> tuple[Rows, Rows]:
        """Up to `limit` distinct neighbours of each owner, as positions in `owners` and members.

        The draw is a window that starts at a random place in the shuffled list and wraps around,
        so it costs the same at a hub as anywhere else.
        """
        degrees = self.degrees(owners)
        taken = np.minimum(degrees, limit)
        positions = np.repeat(np.arange(len(owners)), taken)
        shifts = random.integers(np.maximum(degrees, 1)) - (taken.cumsum() - taken)
        places = (np.arange(len(positions)) + shifts[positions]) % degrees[positions]
        return positions, self.members[self.starts[owners][positions] + places]
