"""How far and how wide to sample (thesis 4.1.5)."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from relarium.errors import RelariumError

MOST_HOPS = 8


class Method(StrEnum):
    NEIGHBOUR = "neighbour"
    """A limit is the number of neighbours that a row draws through one link."""
    HGT = "hgt"
    """A limit is the number of new rows of one table, for each seed, chosen by their budgets."""
    WHOLE = "whole"
    """Every neighbour is taken, so a seed gets what it would get on the whole graph."""


@dataclass(frozen=True)
class Reach:
    limits: tuple[int, ...]
    """One for each hop, and so for each layer. Under 0, a row still follows a key to its parent."""
    method: Method = Method.NEIGHBOUR
    by_link: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Neighbours to draw at each hop through the links of these names, whatever `limits` says."""
    most_edges: int = 20_000_000
    """Of one hop."""

    def __post_init__(self) -> None:
        lists = [self.limits, *self.by_link.values()]
        if len(self.limits) > MOST_HOPS or any(limit < 0 for one in lists for limit in one):
            raise RelariumError(f"A fan-out is at most {MOST_HOPS} numbers, none of them negative.")
        if any(len(one) != len(self.limits) for one in lists):
            raise RelariumError("A link's fan-out needs one number for each hop.")

    @property
    def depth(self) -> int:
        return len(self.limits)


class TooWideError(RelariumError):
    """A batch would hold more edges than its reach allows."""
