"""Fetches each batch by breadth-first SQL. The sampler of the in-memory mode decides the rest."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
import torch
from torch import Tensor

from relarium.local.frames import take
from relarium.local.timeline import Timeline
from relarium_learner.data.building import encode_table
from relarium_learner.data.cells import Cells
from relarium_learner.data.codebook import Codebook
from relarium_learner.online.excerpt import Excerpt, Seen
from relarium_learner.online.expressions import as_series, typed
from relarium_learner.online.lookups import Lookups, Request
from relarium_learner.online.store import Store
from relarium_learner.problem import Database
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.reach import Reach, TooWideError
from relarium_learner.sampling.sampler import Sampler, link_limits

MOST_EDGES = 1_000_000
"""That one hop may fetch. A fetched row takes far more room than an encoded one."""


class SqlFeed:
    """A seed is a position in `names`. `Batch.rows` number the rows within their batch alone."""

    device = torch.device("cpu")

    def __init__(self, store: Store, codebook: Codebook, names: pl.DataFrame) -> None:
        self._lookups, self._names = Lookups(store, codebook), names
        self._view, self._codebook, self.layout = store.view, codebook, self._lookups.layout

    def sample(
        self, seeds: Tensor, reach: Reach, random: torch.Generator, share: float = 1.0
    ) -> Batch:
        """After each fetch the sampler starts again with the same draws, and goes one hop further.

        So only the rows that it keeps are expanded, whatever its method.
        """
        records = self._lookups.seeds(take(self._names, seeds.numpy())) if len(seeds) else []
        excerpt = Excerpt(self.layout, records, self._view.is_temporal)
        draws, *salts = torch.randint(2**62, (1 + reach.depth,), generator=random).tolist()

        def walk(hops: int) -> Batch:
            by_link = {name: limits[:hops] for name, limits in reach.by_link.items()}
            return Sampler(excerpt.graph()).sample(
                torch.arange(len(seeds)),
                replace(reach, limits=reach.limits[:hops], by_link=by_link),
                torch.Generator().manual_seed(draws),
                share,
            )

        batch = walk(0)
        for hop, salt in enumerate(salts):
            first = batch.reached[-2] if hop else 0
            tables, rows = batch.tables[first:], batch.rows[first:]
            # A list is fetched longer by the share that the sampler will drop of it.
            room = math.ceil(min(reach.most_edges / share, MOST_EDGES))
            limits = link_limits(self.layout, reach, hop)
            for number, link in enumerate(self.layout.links):
                if most := math.ceil(min(limits[number], MOST_EDGES + 1) / share):
                    receivers = rows[tables == link.receiver].tolist()
                    room -= self._expand(excerpt, number, receivers, most, room, salt)
            batch = walk(hop + 1)
        cells = {
            table: self._encode(
                table, [excerpt.rows[table][r] for r in batch.rows[batch.tables == table].tolist()]
            )
            for table in batch.cells
        }
        return replace(batch, cells=cells)

    def _expand(
        self, excerpt: Excerpt, link: int, receivers: list[int], most: int, room: int, salt: int
    ) -> int:
        """Fetches the receivers' lists, and returns their total length, which `room` bounds."""
        ends = self.layout.links[link]
        rows = [excerpt.rows[ends.receiver][receiver] for receiver in receivers]
        if len(rows) * most > room and sum(min(n, most) for n in self._count(link, rows)) > room:
            raise TooWideError(
                f"One hop of a batch would fetch too many rows, through {ends.name}. "
                "Sample with a smaller --fan-out."
            )
        requests, distinct = self._requests(link, rows)
        lists = self._lookups.neighbours(link, distinct, most, salt)
        for receiver, request in zip(receivers, requests, strict=True):
            if request is not None:
                excerpt.connect(link, receiver, lists[request])
        return sum(len(lists[request]) for request in requests if request is not None)

    def _requests(
        self, link: int, rows: Sequence[Seen]
    ) -> tuple[list[Request | None], list[Request]]:
        """Each row's, and the distinct ones."""
        requests = [self._lookups.request(link, row.record, row.moment) for row in rows]
        return requests, [request for request in dict.fromkeys(requests) if request is not None]

    def _count(self, link: int, rows: Sequence[Seen]) -> list[int]:
        requests, distinct = self._requests(link, rows)
        counts = self._lookups.counts(link, distinct)
        return [0 if request is None else counts[request] for request in requests]

    def _encode(self, table: int, rows: Sequence[Seen]) -> Cells:
        view, code = self._view, self._codebook.tables[table]
        columns = []
        for name, place in self._lookups.selections[table].features.items():
            column = view.column(code.name, name)
            columns.append(typed(as_series([row.record[place] for row in rows], column), column))
        frame = pl.DataFrame(columns or None, height=len(rows))
        if view.is_temporal and columns:
            moments = np.array([row.moment for row in rows])
            frame = Timeline(view.is_dated, {}).without_later_dates(frame, moments)
        database = Database(view.schema, view.declared, {code.name: frame}, view.target)
        cells = encode_table(database, self._codebook, code)
        degrees = [
            (torch.tensor(self._count(number, rows)).float().log1p() - link.degree[0])
            / link.degree[1]
            for number, link in enumerate(self.layout.links)
            if link.receiver == table and link.degree is not None
        ]
        return replace(cells, degrees=torch.stack(degrees, dim=1)) if degrees else cells
