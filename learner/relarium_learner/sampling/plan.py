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
from relarium_learner.sampling.groups import Groups
from relarium_learner.sampling.numbering import count_up, distinct, mix, pick


@dataclass(frozen=True)
class Edges:
    """By link. Each link has senders and receivers of its own, and each of those has an edge."""

    groups: Groups
    senders: Tensor  # [edges]
    receivers: Tensor  # [edges], ascending
    totals: Tensor  # [receivers] float32, the sum of the counts of each one's edges


@dataclass(frozen=True)
class LayerPlan:
    outputs: Groups
    """By table."""
    origins: Tensor  # [outputs], the input row that each comes from
    senders: Groups
    """By link."""
    sources: Tensor  # [senders], input rows
    receivers: Groups
    """By link."""
    targets: Tensor  # [receivers], output rows
    edges: Edges


@dataclass(frozen=True)
class Plan:
    inputs: Groups
    """Of the first layer, by table."""
    cells: dict[int, Cells]
    """Of those rows, for each table that has some."""
    layers: tuple[LayerPlan, ...]
    seeds: Tensor  # [seeds], among the rows that the last layer gives


@dataclass(frozen=True)
class _Classes:
    """A partition of the leading nodes of a batch."""

    groups: Groups
    of_nodes: Tensor  # [nodes]
    examples: Tensor  # [classes], a node of each


def make_plan(batch: Batch, layout: Layout, is_lifted: bool) -> Plan:
    """Without lifting, each table's rows are its nodes, in the batch's order."""
    nodes = count_up(len(batch.tables), batch.tables)
    classes = first = _partition(_fingerprints(batch) if is_lifted else nodes, batch, layout)
    places = pick(batch.places, first.examples).split_with_sizes(first.groups.sizes.tolist())
    cells = {table: batch.cells[table].take(places[table]) for table in sorted(batch.cells)}
    layers = []
    for count, drawn in zip(batch.reached[-2::-1], batch.drawn[:0:-1], strict=True):
        links, receivers = batch.links[:drawn], batch.receivers[:drawn]
        # [edges]: the link and the sender's class, in one number.
        heard = pick(classes.of_nodes, batch.senders[:drawn]).add_(links, alpha=len(classes.groups))
        colours = nodes[:count]
        if is_lifted:
            colours = mix(~classes.of_nodes[:count]).scatter_add_(0, receivers, mix(heard))
        refined = _partition(colours, batch, layout)
        layers.append(_layer(classes, refined, (links, heard, receivers), len(layout.links)))
        classes = refined
    return Plan(first.groups, cells, tuple(layers), classes.of_nodes)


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


def _groups(keys: Tensor, count: int, counts: Tensor | None = None) -> Groups:
    starts = torch.searchsorted(keys, count_up(count + 1, keys)).cpu().numpy()
    return Groups(starts[1:] - starts[:-1], keys, None if counts is None else counts.float())


def _partition(colours: Tensor, batch: Batch, layout: Layout) -> _Classes:
    bits = 63 - len(layout.shapes).bit_length()
    found = distinct(batch.tables[: len(colours)] << bits | colours & (1 << bits) - 1)
    groups = _groups(found.values >> bits, len(layout.shapes), found.counts)
    return _Classes(groups, found.places, found.examples)


def _layer(before: _Classes, after: _Classes, edges: tuple[Tensor, ...], count: int) -> LayerPlan:
    """`edges` holds each one's link, what it carries, and its receiver. `count` is of links."""
    inputs, outputs = len(before.groups), len(after.groups)
    if outputs < len(after.of_nodes):  # The edges of one node speak for its whole class.
        is_example = torch.zeros_like(after.of_nodes, dtype=torch.bool)
        kept = pick(is_example.index_fill_(0, after.examples, True), edges[2]).nonzero()[:, 0]
        edges = tuple(pick(part, kept) for part in edges)
    links, heard, receivers = edges
    sources = distinct(heard)
    ends = pick(after.of_nodes, receivers).add_(links, alpha=outputs)
    merged = distinct(sources.places.add(ends, alpha=len(sources.values)))
    ends, receivers = torch.unique_consecutive(pick(ends, merged.examples), return_inverse=True)
    groups = _groups(pick(links, merged.examples), count, merged.counts)
    totals = groups.weights.new_zeros(len(ends)).scatter_add_(0, receivers, groups.weights)
    sending, receiving = (
        pick(links, sources.examples),
        ends.new_empty(len(ends)).scatter_(0, receivers, groups.keys),
    )
    return LayerPlan(
        after.groups,
        pick(before.of_nodes, after.examples),
        _groups(sending, count),
        sources.values.sub(sending, alpha=inputs),
        _groups(receiving, count),
        ends.sub(receiving, alpha=outputs),
        Edges(groups, pick(sources.places, merged.examples), receivers, totals),
    )
