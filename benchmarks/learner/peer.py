"""ReDeLEx's side of the comparison. It runs in the peer's own environment."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
import torch
from redelex.data import guess_schema, make_pkey_fkey_graph
from redelex.datasets import DBDataset
from torch import nn
from torch_frame import stype
from torch_geometric.loader import NeighborLoader

from benchmarks.learner.contest import Contest, serve
from benchmarks.learner.peer_models import PeerNetwork


class Peer:
    def load(self, contest: Contest) -> None:
        """Its own detection is timed, but the columns that it encodes are those that we do."""
        self.contest = contest
        source = DBDataset(
            remote_url=contest.url, time_col_dict=contest.times, keep_original_keys=True
        )
        database = source.make_db()
        self.labels = database.table_dict[contest.target_table].df[contest.target_column]
        for name, table in list(database.table_dict.items()):
            keys = table.fkey_col_to_pkey_table
            table.fkey_col_to_pkey_table = {
                k: v for k, v in keys.items() if f"{name}:{k}" in contest.keys
            }
            if name not in contest.columns:
                del database.table_dict[name]
        guess_schema(database)
        kinds = {t: {c: stype(m) for c, m in one.items()} for t, one in contest.columns.items()}
        self.graph, self.statistics = make_pkey_fkey_graph(database, kinds, text_embedder=_no_text)

    def training(self, model: str) -> Iterator[int]:
        network, labels = self._network(model), self.labels
        rows = torch.tensor(labels.notna().to_numpy()).nonzero()[:, 0]
        if self.contest.classes:
            truth, loss = torch.tensor(pd.factorize(labels)[0]), nn.functional.cross_entropy
        else:
            numbers = labels.astype(float)
            truth = torch.tensor(((numbers - numbers.mean()) / numbers.std()).to_numpy()).float()[
                :, None
            ]
            loss = nn.functional.mse_loss  # type: ignore[assignment]
        optimiser = torch.optim.AdamW(network.parameters(), lr=1e-3, fused=True)
        for batch in self._batches(rows, 0.8):
            seeds = batch[self.contest.target_table]
            optimiser.zero_grad()
            loss(network(batch), truth[seeds.n_id[: seeds.batch_size]]).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            yield seeds.batch_size

    def predicting(self) -> Iterator[int]:
        network = self._network("dbformer").eval()
        for batch in self._batches(torch.arange(len(self.labels)), 1):
            with torch.no_grad():
                outputs = network(batch)
            yield len(outputs)

    def _network(self, model: str) -> PeerNetwork:
        return PeerNetwork(model, self.graph, self.statistics, self.contest)

    def _batches(self, rows: torch.Tensor, share: float) -> Iterator[Any]:
        """As many rows as ours, in batches of the same size. In time, the earliest."""
        contest, store = self.contest, self.graph[self.contest.target_table]
        order = store.time[rows].argsort() if contest.times else torch.randperm(len(rows))
        rows = rows[order[: round(share * len(rows))]]
        timing = (
            {"time_attr": "time", "input_time": store.time[rows], "temporal_strategy": "last"}
            if contest.times
            else {}
        )
        loader = NeighborLoader(
            self.graph,
            contest.fan_out,
            (contest.target_table, rows),
            batch_size=math.ceil(len(rows) / math.ceil(len(rows) / contest.batch)),
            shuffle=True,
            **timing,
        )
        while True:
            yield from loader


def _no_text(_: list[str]) -> torch.Tensor:
    """Without an embedder, ReDeLEx downloads one."""
    raise ValueError("No column of a contest is text.")


if __name__ == "__main__":
    serve(Peer())
