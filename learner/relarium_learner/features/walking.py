"""Carries values from target rows to target rows along paths, hop by hop."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from relarium_learner.features.columns import counts
from relarium_learner.features.computer import Computer

Path = tuple[int, ...]
"""Links, from the target table outwards."""


class Walk:
    def __init__(self, computer: Computer, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._hops = {}
        for link in {link for path in paths for link in path}:
            lists = computer.lists(link)
            rows = np.flatnonzero(lists.senders)
            sums = counts(lists.senders[rows], rows, (lists.count, len(lists.senders)))
            self._hops[link] = sums, lists.receivers

    @cached_property
    def ways(self) -> Any:
        """[target rows, 1]: how many lead from each."""
        receivers = self._hops[self._paths[0][0]][1]
        return self.spread(np.ones((len(receivers), 1), np.float32))

    @property
    def work(self) -> int:
        """The rows that one value passes."""
        hops = (self._hops[link] for path in self._paths for link in path)
        return sum(sums.nnz + len(receivers) for sums, receivers in hops)

    def spread(self, values: Any) -> Any:
        """For each target row, the sum of the `values` [rows, width] at the end of every way."""
        total = None
        for path in self._paths:
            found = values
            for sums, receivers in (self._hops[link] for link in reversed(path)):
                found = (sums @ found)[receivers]
            total = found if total is None else total + found
        return total

    def smooth(self, bags: sparse.csr_array) -> sparse.csr_array:
        """The mean of a row's bag after none, one and two rounds of averaging with neighbours."""
        shares = sparse.diags_array(1 / (self.ways[:, 0] + 1))
        once = shares @ (bags + self.spread(bags))
        return sparse.csr_array((bags + once + shares @ (once + self.spread(once))) / 3)
