"""Neighbour sampling (thesis 4.1.5), vectorised over the rows of each link."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.data.graph import Graph, Link
from relarium_learner.problem import Rows
from relarium_learner.sampling.plan import Edges, LayerPlan, Plan

SHORT_LIST = 2
"""No list of neighbours is thinned below this length."""

_ABSENT = -1


class Sampler:
    """A batch costs time in proportion to its own size, whatever the size of the graph."""

    def __init__(self, graph: Graph, device: torch.device, random: np.random.Generator) -> None:
        self._target, self._device = graph.target, device
        sizes = {table: graph.data[table].num_nodes for table in graph.shapes}
        self._neighbours: dict[Link, Adjacency] = {}
        for link in graph.links:
            senders, receivers = graph.data[link.edge_type].edge_index.numpy()
            self._neighbours[link] = Adjacency.of(receivers, senders, sizes[link.receiver], random)
        # Each row's position in the batch that is being drawn. It is wiped after each batch.
        self._positions = {table: np.full(size, _ABSENT) for table, size in sizes.items()}

    def sample(
        self, seeds: Rows, fan_out: Sequence[int], random: np.random.Generator, share: float = 1.0
    ) -> Plan:
        """A plan of one layer for each hop, around distinct rows of the target table.

        `fan_out` limits, hop by hop, the neighbours that a row draws through one link. A row's
        only neighbour through a link, such as its parent, is taken even where the limit is 0.
        With a `share` below 1, a row draws only that share of a long list of neighbours.
        """
        found: dict[str, Rows] = {self._target: seeds}
        self._positions[self._target][seeds] = np.arange(len(seeds))
        drawn: dict[Link, list[Rows]] = defaultdict(list)
        expanded: dict[str, int] = {}
        layers = []
        for limit in fan_out:
            known = {table: len(rows) for table, rows in found.items()}
            for link, neighbours in self._neighbours.items():
                first, last = expanded.get(link.receiver, 0), known.get(link.receiver, 0)
                if first == last or not (limit or link.is_single):
                    continue
                frontier = found[link.receiver][first:last]
                thinned = np.ceil(share * neighbours.degrees(frontier)).astype(np.int64)
                limits = np.minimum(np.maximum(thinned, SHORT_LIST), max(limit, 1))
                receivers, senders = neighbours.draw(frontier, limits, random)
                if len(senders):
                    placed = self._place(found, link.sender, senders)
                    drawn[link].append(np.stack([placed, first + receivers]))  # [2, edges]
            edges = (Edges(link, *self._tensor(np.hstack(hops))) for link, hops in drawn.items())
            layers.append(LayerPlan(known, tuple(edges)))
            expanded = known
        for table, rows in found.items():
            self._positions[table][rows] = _ABSENT
        # The first hop feeds the last layer.
        return Plan({t: self._tensor(rows) for t, rows in found.items()}, tuple(reversed(layers)))

    def _place(self, found: dict[str, Rows], table: str, rows: Rows) -> Rows:
        """The rows' positions in the batch. Those that are new to it join at the end."""
        positions, known = self._positions[table], found.get(table, rows[:0])
        fresh = np.unique(rows[positions[rows] == _ABSENT])
        positions[fresh] = len(known) + np.arange(len(fresh))
        found[table] = np.concatenate([known, fresh])
        return positions[rows]

    def _tensor(self, rows: Rows) -> torch.Tensor:
        return torch.from_numpy(rows).to(self._device)
