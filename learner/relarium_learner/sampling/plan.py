"""What each layer computes of a batch.

A layer computes only the nodes that can still reach a seed. With lifting, it also computes nodes
that it cannot tell apart just once, as a class. Nodes with equal cells start in one class, and stay
together for as long as they have equal multisets of neighbouring classes: colour refinement.
"""

from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor

from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import Layout
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.numbering import count_up, distinct, mix, pick


@dataclass(frozen=True)
class Edges:
    """The edges of one link. Every sender and every receiver has at least one."""

    senders: Tensor  # [edges]
    receivers: Tensor  # [edges], ascending
    counts: Tensor  # [edges] float32, how many of the batch's edges each stands for
    totals: Tensor  # [receivers] float32, the sum of a receiver's counts

    @property
    def is_single(self) -> bool:
        """Whether edge `i` is the only edge of receiver `i`."""
        return self.senders.size(0) == self.totals.size(0)


@dataclass(frozen=True)
class LinkPlan:
    link: int
    sources: Tensor  # [senders], ascending, among the inputs of the sending table
    targets: Tensor  # [receivers], ascending, among the outputs of the receiving table
    askers: Tensor  # [receivers], the same rows among the inputs of the receiving table
    edges: Edges


@dataclass(frozen=True)
class LayerPlan:
    counts: dict[int, Tensor]
    """By table: how many nodes each input row stands for."""
    outputs: dict[int, Tensor]
    """By table: the input row that each output row comes from."""
    links: tuple[LinkPlan, ...]


@dataclass(frozen=True)
class Plan:
    cells: dict[int, Cells]
    """By table: the input rows of the first layer."""
    counts: dict[int, Tensor]
    """How many nodes each of those stands for."""
    layers: tuple[LayerPlan, ...]
    seeds: Tensor  # [seeds], among the target table's rows after the last layer


@dataclass(frozen=True)
class _Classes:
    """A partition of the leading nodes of a batch. Classes are numbered table by table."""

    of_nodes: Tensor  # [nodes]
    examples: Tensor  # [classes], a node of each
    counts: Tensor  # [classes]
    rows: Tensor  # [classes], the position of each among those of its table
    sizes: list[int]  # [tables]

    def by_table(self, values: Tensor) -> dict[int, Tensor]:
        parts = values.split_with_sizes(self.sizes)
        return {table: part for table, part in enumerate(parts) if self.sizes[table]}


def make_plan(batch: Batch, layout: Layout, is_lifted: bool) -> Plan:
    """Without lifting, each table's rows are its nodes, in the batch's order."""
    nodes = count_up(len(batch.tables), batch.tables)
    classes = _partition(_fingerprints(batch) if is_lifted else nodes, batch, layout)
    places = classes.by_table(pick(batch.places, classes.examples))
    cells = {table: batch.cells[table].take(rows) for table, rows in places.items()}
    counts, layers = classes.by_table(classes.counts), []
    for count, drawn in zip(batch.reached[-2::-1], batch.drawn[:0:-1], strict=True):
        links, receivers = batch.links[:drawn], batch.receivers[:drawn]
        senders = pick(classes.of_nodes, batch.senders[:drawn])
        colours = nodes[:count]
        if is_lifted:
            heard = mix(senders * len(layout.links) + links)
            colours = mix(-1 - classes.of_nodes[:count]).scatter_add_(0, receivers, heard)
        refined = _partition(colours, batch, layout)
        layers.append(_layer(classes, refined, torch.stack([links, senders, receivers]), layout))
        classes = refined
    return Plan(cells, counts, tuple(layers), pick(classes.rows, classes.of_nodes))


def _fingerprints(batch: Batch) -> Tensor:
    """[nodes]: a hash of each one's cells."""
    hashes, firsts, total = [], [0] * (max(batch.cells) + 1), 0
    for table, cells in batch.cells.items():
        words = cells.words()
        hashes.append((words * _factors(words.size(1), words.device)).sum(1))
        firsts[table], total = total, total + len(cells)
    starts = torch.tensor(firsts, device=batch.tables.device)
    return mix(pick(torch.cat(hashes), pick(starts, batch.tables) + batch.places))


@lru_cache(maxsize=1024)
def _factors(count: int, device: torch.device) -> Tensor:
    return mix(torch.arange(count, device=device)) | 1


def _partition(colours: Tensor, batch: Batch, layout: Layout) -> _Classes:
    bits = 63 - len(layout.shapes).bit_length()
    found = distinct(batch.tables[: len(colours)] << bits | colours & (1 << bits) - 1)
    tables = found.values >> bits
    starts = torch.searchsorted(tables, count_up(len(layout.shapes) + 1, tables))
    rows = count_up(len(tables), tables) - pick(starts, tables)
    return _Classes(found.places, found.examples, found.counts, rows, starts.diff().tolist())


def _layer(before: _Classes, after: _Classes, edges: Tensor, layout: Layout) -> LayerPlan:
    """`edges` holds each one's link, its sender's class and its receiver."""
    inputs, outputs = len(before.rows), len(after.rows)
    if outputs < len(after.of_nodes):  # The edges of one node speak for its whole class.
        is_example = torch.zeros_like(after.of_nodes, dtype=torch.bool)
        kept = pick(is_example.index_fill_(0, after.examples, True), edges[2]).nonzero()[:, 0]
        edges = edges.index_select(1, kept)
    links, senders, receivers = edges
    ends = links * outputs + pick(after.of_nodes, receivers)
    merged = distinct(ends * inputs + senders)
    links, senders, ends = (pick(part, merged.examples) for part in (links, senders, ends))
    ends, receivers = torch.unique_consecutive(ends, return_inverse=True)
    sources = distinct(links * inputs + senders)
    counts = merged.counts.float()
    totals = counts.new_zeros(len(ends)).scatter_add_(0, receivers, counts)

    numbers = count_up(len(layout.links) + 1, links)
    edge_starts = torch.searchsorted(links, numbers)
    source_starts = torch.searchsorted(sources.values, numbers * inputs)
    target_starts = torch.searchsorted(ends, numbers * outputs)
    sizes = torch.stack([edge_starts, source_starts, target_starts]).diff().tolist()
    used = [link for link, size in enumerate(sizes[0]) if size]
    by_edge, by_source, by_target = ([size[link] for link in used] for size in sizes)
    origins, targets = pick(before.rows, pick(before.of_nodes, after.examples)), ends % outputs
    parts = zip(
        used,
        pick(before.rows, sources.values % inputs).split_with_sizes(by_source),
        pick(after.rows, targets).split_with_sizes(by_target),
        pick(origins, targets).split_with_sizes(by_target),
        map(
            Edges,
            (sources.places - pick(source_starts, links)).split_with_sizes(by_edge),
            (receivers - pick(target_starts, links)).split_with_sizes(by_edge),
            counts.split_with_sizes(by_edge),
            totals.split_with_sizes(by_target),
        ),
        strict=True,
    )
    plans = tuple(LinkPlan(*part) for part in parts)
    return LayerPlan(before.by_table(before.counts), after.by_table(origins), plans)
