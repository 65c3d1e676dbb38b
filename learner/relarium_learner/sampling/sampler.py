"""Neighbour, budget and whole-graph sampling (thesis 4.1.5), on the graph's own device."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from relarium.errors import unknown
from relarium_learner.data.graph import Graph
from relarium_learner.data.layout import Layout
from relarium_learner.kernels.counting import distinct, spread
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.numbering import count_up, pick
from relarium_learner.sampling.reach import Method, Reach, TooWideError

SHORT_LIST = 2
"""No list of neighbours is thinned below this length."""
BUDGET_LIST = 50
"""Budget sampling considers this many members of a list."""
_ALL = 2**40


def link_limits(layout: Layout, reach: Reach, hop: int) -> list[int]:
    """How many neighbours a row draws through each link."""
    general = {Method.WHOLE: _ALL, Method.HGT: BUDGET_LIST}.get(reach.method, reach.limits[hop])
    names = [link.name for link in layout.links]
    if stray := next((name for name in reach.by_link if name not in names), None):
        raise unknown("link", stray, names)
    own = {name: limits[hop] for name, limits in reach.by_link.items()}
    return [min(own.get(link.name, max(general, link.is_single)), _ALL) for link in layout.links]


@dataclass(frozen=True)
class _Drawn:
    """The edges of one hop."""

    links: Tensor
    receivers: Tensor
    senders: Tensor
    """Their keys."""

    def where(self, is_kept: Tensor) -> Self:
        kept = is_kept.nonzero()[:, 0]
        return type(self)(*(pick(part, kept) for part in vars(self).values()))


class Sampler:
    """A batch costs time in proportion to its own size, whatever the size of the graph.

    A node's key packs its seed, its table and its row. The seed is 0 unless the task is temporal:
    there each seed has a neighbourhood of its own, with the latest rows that are not later than it.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph, self.layout = graph, graph.layout
        self._row_bits = max(len(cells) for cells in graph.tables).bit_length()
        self._table_bits = len(graph.tables).bit_length()
        receivers = self._tensor([link.receiver for link in self.layout.links])
        self._link_counts = torch.bincount(receivers, minlength=len(graph.tables))
        self._first_links = self._link_counts.cumsum(0) - self._link_counts
        self._senders = self._tensor([link.sender for link in self.layout.links])

    @property
    def device(self) -> torch.device:
        return self.graph.device

    def sample(
        self, seeds: Tensor, reach: Reach, random: torch.Generator, share: float = 1.0
    ) -> Batch:
        """Around distinct rows of the target table. A row draws only `share` of a long list."""
        ranks = None if self.graph.ranks is None else pick(self.graph.ranks, seeds)
        keys = seeds | self.layout.target << self._row_bits
        if ranks is not None:
            keys = keys | count_up(len(seeds), seeds) << self._row_bits + self._table_bits
        reached, drawn, edges = [len(seeds)], [0], [seeds.new_zeros(3, 0)]
        first = 0
        for hop in range(reach.depth):
            limits = self._tensor(link_limits(self.layout, reach, hop))
            found = self._draw(keys, first, ranks, limits, reach, random, share)
            if reach.method is Method.HGT:
                allowed = reach.limits[hop] * (len(seeds) if ranks is None else 1)
                found = self._afford(keys, found, allowed, random)
            first = len(keys)
            both = distinct(torch.cat([keys, found.senders]))
            keys, senders = both.values, both.places[first:]
            edges.append(torch.stack([found.links, senders, found.receivers]))
            reached.append(len(keys))
            drawn.append(drawn[-1] + len(senders))

        tables, rows, moments = self._unpack(keys, ranks)
        nodes = distinct(count_up(len(keys), keys) | tables << 40, 40, len(self.graph.tables))
        firsts = torch.from_numpy(nodes.sizes.cumsum() - nodes.sizes).to(self.device)
        places = nodes.places - pick(firsts, tables)
        cells = {
            table: self.graph.cells(
                table, pick(rows, own), None if moments is None else pick(moments, own)
            )
            for table, own in enumerate(nodes.examples.split_with_sizes(nodes.sizes.tolist()))
            if nodes.sizes[table]
        }
        links, senders, receivers = torch.cat(edges, dim=1)
        return Batch(
            tables, rows, places, cells, links, senders, receivers, tuple(reached), tuple(drawn)
        )

    def _draw(
        self,
        keys: Tensor,
        first: int,
        ranks: Tensor | None,
        limits: Tensor,
        reach: Reach,
        random: torch.Generator,
        share: float,
    ) -> _Drawn:
        """The neighbours of the nodes from `first` on."""
        tables, rows, moments = self._unpack(keys[first:], ranks)
        owners, links = spread(pick(self._link_counts, tables))  # [lists]
        links += pick(pick(self._first_links, tables), owners)
        moments = None if moments is None else pick(moments, owners)
        starts, lengths = self.graph.adjacency.spans(links, pick(rows, owners), moments)
        taken = torch.minimum(lengths, pick(limits, links))
        if share < 1:
            taken = torch.minimum(taken, (share * lengths).ceil().long().clamp(min=SHORT_LIST))
        if (total := int(taken.sum())) > reach.most_edges:
            raise TooWideError(
                f"One hop of a batch would hold {total:,} edges, and the limit is "
                f"{reach.most_edges:,}. Sample with a smaller --fan-out."
            )
        lists, places = spread(taken)  # [edges]
        if ranks is None:
            # Lists are in random order, so a window at a random place is a sample, also at a hub.
            shifts = torch.randint(_ALL, lengths.shape, generator=random, device=self.device)
            places = (places + pick(shifts, lists)) % pick(lengths, lists)
            origins = pick(self._senders, links) << self._row_bits
        else:
            starts = starts + lengths - taken
            bits = self._row_bits + self._table_bits
            origins = pick(keys[first:] >> bits << bits, owners)
            origins |= pick(self._senders, links) << self._row_bits
        members = pick(self.graph.adjacency.members, pick(starts, lists) + places)
        return _Drawn(
            pick(links, lists), first + pick(owners, lists), pick(origins, lists) | members
        )

    def _afford(self, keys: Tensor, found: _Drawn, allowed: int, random: torch.Generator) -> _Drawn:
        """Keeps the edges from known rows, and from `allowed` new rows of each table.

        As in HGT, each list shares a budget of one among its members, and a row is chosen with a
        chance in proportion to the square of all that it got.
        """
        lists = distinct(found.receivers * len(self.layout.links) + found.links)
        rows = distinct(found.senders)
        shares = 1 / pick(lists.counts, lists.places)
        budgets = shares.new_zeros(len(rows.values)).index_add_(0, rows.places, shares)
        waits = torch.empty_like(budgets).exponential_(generator=random) / budgets**2
        is_known = torch.isin(rows.values, keys)
        order = waits.masked_fill(is_known, torch.inf).argsort()
        groups = pick(rows.values, order) >> self._row_bits
        groups, by_group = groups.sort(stable=True)
        order, (_, places) = pick(order, by_group), spread(distinct(groups).counts)
        is_chosen = torch.empty_like(is_known).scatter_(0, order, places < allowed)
        return found.where(pick(is_chosen | is_known, rows.places))

    def _unpack(self, keys: Tensor, ranks: Tensor | None) -> tuple[Tensor, Tensor, Tensor | None]:
        """The nodes' tables, rows and ranks of moments."""
        tables = keys >> self._row_bits & (1 << self._table_bits) - 1
        moments = None if ranks is None else pick(ranks, keys >> self._row_bits + self._table_bits)
        return tables, keys & (1 << self._row_bits) - 1, moments

    def _tensor(self, numbers: list[int]) -> Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self.device)
