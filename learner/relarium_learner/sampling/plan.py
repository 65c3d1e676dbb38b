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
from relarium_learner.kernels.counting import Distinct, distinct
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.groups import Groups
from relarium_learner.sampling.numbering import count_up, mix, pick
from relarium_learner.sampling.reach import TooWideError

_BITS = 24
"""A layer computes fewer than two to this many rows. Their states would fill 4 GB or more."""


@dataclass(frozen=True)
class Edges:
    """By link. Each link has senders and receivers of its own, and each of those has an edge."""

    groups: Groups
    senders: Tensor  # [edges]
    receivers: Tensor  # [edges]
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
        heard = pick(classes.of_nodes, batch.senders[:drawn]).add_(links, alpha=1 << _BITS)
        colours = nodes[:count]
        if is_lifted:
            colours = mix(~classes.of_nodes[:count]).scatter_add_(0, receivers, mix(heard))
        refined = _partition(colours, batch, layout)
        layers.append(_layer(classes, refined, heard, receivers, len(layout.links)))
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


def _groups(found: Distinct, is_counted: bool = False) -> Groups:
    return Groups(found.sizes, found.groups, found.counts.float() if is_counted else None)


def _partition(colours: Tensor, batch: Batch, layout: Layout) -> _Classes:
    tables = len(layout.shapes)
    bits = 63 - tables.bit_length()
    found = distinct(
        (colours & (1 << bits) - 1).add_(batch.tables[: len(colours)], alpha=1 << bits),
        bits,
        tables,
    )
    if len(found.values) >> _BITS:
        raise TooWideError(f"A batch has {len(found.values):,} rows. Choose a smaller --fan-out.")
    return _Classes(_groups(found, is_counted=True), found.places, found.examples)


def _layer(
    before: _Classes, after: _Classes, heard: Tensor, receivers: Tensor, links: int
) -> LayerPlan:
    if len(after.groups) < len(after.of_nodes):  # The edges of one node speak for its whole class.
        is_example = torch.zeros_like(after.of_nodes, dtype=torch.bool)
        kept = pick(is_example.index_fill_(0, after.examples, True), receivers).nonzero()[:, 0]
        heard, receivers = pick(heard, kept), pick(receivers, kept)
    ends = (heard >> _BITS << _BITS).add_(pick(after.of_nodes, receivers))
    sources, targets = distinct(heard, _BITS, links), distinct(ends, _BITS, links)
    low = (1 << _BITS) - 1
    merged = distinct((heard & low).add_(ends, alpha=1 << _BITS), 2 * _BITS, links)
    senders, receivers = (
        pick(sources.places, merged.examples),
        pick(targets.places, merged.examples),
    )
    return LayerPlan(
        after.groups,
        pick(before.of_nodes, after.examples),
        _groups(sources),
        sources.values & low,
        _groups(targets),
        targets.values & low,
        Edges(_groups(merged, is_counted=True), senders, receivers, targets.counts.float()),
    )
