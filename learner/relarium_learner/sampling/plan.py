"""A batch as the network takes it.

Each table's rows are listed in order of their distance from the seeds. So the rows that a layer
needs are a prefix of that list, and so are its edges: trimming is slicing.
"""

from dataclasses import dataclass

from torch import Tensor

from relarium_learner.data.graph import Link


@dataclass(frozen=True)
class Edges:
    """The sampled edges of one link, as positions among the batch's rows of each table."""

    link: Link
    senders: Tensor  # [edges]
    receivers: Tensor  # [edges], ascending


@dataclass(frozen=True)
class LayerPlan:
    outputs: dict[str, int]
    """How many of each table's leading rows can still reach a seed after this layer."""
    edges: tuple[Edges, ...]
    """Those into the output rows."""


@dataclass(frozen=True)
class Plan:
    rows: dict[str, Tensor]
    """For each table that the batch reaches, its rows in the graph. The seeds come first."""
    layers: tuple[LayerPlan, ...]
