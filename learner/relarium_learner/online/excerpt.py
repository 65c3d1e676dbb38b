"""The rows and lists that have been fetched for one batch, as a graph that a sampler can walk."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.data.cells import Cells
from relarium_learner.data.graph import Graph
from relarium_learner.data.layout import Layout
from relarium_learner.online.lookups import MARK, MOMENT
from relarium_learner.online.store import Record


@dataclass(frozen=True, slots=True)
class Seen:
    """A row as one seed sees it. On a static task all seeds see the same, and count as seed 0."""

    record: Record
    seed: int
    moment: float
    """The seed's."""


class Excerpt:
    """Rows are only ever appended, so a number keeps its meaning as the excerpt grows."""

    def __init__(self, layout: Layout, seeds: Sequence[Record], is_temporal: bool) -> None:
        self.layout, self._is_temporal = layout, is_temporal
        self.rows: list[list[Seen]] = [[] for _ in layout.shapes]
        self._numbers: dict[tuple[int, int, int, int], int] = {}
        self._lists: list[dict[int, list[int]]] = [{} for _ in layout.links]
        if is_temporal:
            for seed, record in enumerate(seeds):
                self._number(layout.target, [record], seed, record[MOMENT])
        else:
            self._number(layout.target, seeds, 0, 0)

    def connect(self, link: int, receiver: int, senders: Sequence[Record]) -> None:
        ends = self.layout.links[link]
        seen = self.rows[ends.receiver][receiver]
        self._lists[link][receiver] = self._number(ends.sender, senders, seen.seed, seen.moment)

    def graph(self) -> Graph:
        """Its cells are NULL. Its lists hold no future, so one moment stands for all."""
        lists: list[list[int]] = []
        firsts = []
        for link, known in zip(self.layout.links, self._lists, strict=True):
            firsts.append(len(lists))
            lists += [known.get(row, []) for row in range(len(self.rows[link.receiver]))]
        lengths = torch.tensor([0, *map(len, lists)])
        adjacency = Adjacency(
            torch.tensor(firsts, dtype=torch.long),
            torch.arange(len(lists), dtype=torch.int32),
            lengths.cumsum(0),
            torch.tensor([member for members in lists for member in members], dtype=torch.int32),
            torch.repeat_interleave(lengths[1:]) if self._is_temporal else None,
            torch.zeros(1, dtype=torch.float64) if self._is_temporal else None,
        )
        tables = tuple(map(Cells.null, self.layout.shapes, map(len, self.rows)))
        ranks = torch.zeros(len(tables[self.layout.target]), dtype=torch.long)
        return Graph(self.layout, tables, adjacency, ranks if self._is_temporal else None)

    def _number(self, table: int, records: Sequence[Record], seed: int, moment: float) -> list[int]:
        """Equal rows are in the same lists, so the n-th of them in any list is one row."""
        rows, numbers = self.rows[table], []
        copies: Counter[int] = Counter()
        for record in records:
            copies[record[MARK]] += 1
            name = table, seed, record[MARK], copies[record[MARK]]
            numbers.append(self._numbers.setdefault(name, len(rows)))
            if numbers[-1] == len(rows):
                rows.append(Seen(record, seed, moment))
        return numbers
