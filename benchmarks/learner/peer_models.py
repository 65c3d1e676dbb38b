"""The peer's networks: ReDeLEx's DBFormer, and `sage` on PyTorch Geometric's layers."""

from typing import Any

from redelex.nn.models import DBFormer
from torch import Tensor, nn
from torch_frame import NAStrategy, stype
from torch_frame.nn import EmbeddingEncoder, LinearEncoder, StypeWiseFeatureEncoder
from torch_geometric.nn import BatchNorm, HeteroConv, SAGEConv

from benchmarks.learner.contest import Contest


class Sage(nn.Module):
    def __init__(self, widths: dict[str, int], links: list[Any], contest: Contest) -> None:
        super().__init__()
        self.norms, self.convolutions = nn.ModuleList(), nn.ModuleList()
        for _ in contest.fan_out:
            norms = {t: BatchNorm(width, allow_single_element=True) for t, width in widths.items()}
            self.norms.append(nn.ModuleDict(norms))
            layers = {
                k: SAGEConv((widths[k[0]], widths[k[2]]), contest.channels, "sum") for k in links
            }
            self.convolutions.append(HeteroConv(layers))
            widths = dict.fromkeys(widths, contest.channels)

    def forward(self, states: dict[str, Tensor], edges: Any) -> dict[str, Tensor]:
        for norms, convolution in zip(self.norms, self.convolutions, strict=True):
            normed = {
                t: norms.get_submodule(t)(rows.flatten(1)).relu() for t, rows in states.items()
            }
            states = convolution(normed, edges)
        return states


class PeerNetwork(nn.Module):
    """It has modules only for the tables that a batch can reach, which is to the peer's gain."""

    def __init__(self, model: str, graph: Any, statistics: Any, contest: Contest) -> None:
        super().__init__()
        self.target, channels = contest.target_table, contest.channels
        reached = {self.target}
        for _ in contest.fan_out:
            reached |= {
                a for a, _, b in graph.edge_types if b in reached and graph[a, _, b].num_edges
            }
        tables = sorted(reached)
        self.links = [link for link in graph.edge_types if {link[0], link[2]} <= reached]
        self.embedders = nn.ModuleDict(
            {
                table: StypeWiseFeatureEncoder(
                    channels,
                    statistics[table],
                    graph[table].tf.col_names_dict,
                    {
                        stype.categorical: EmbeddingEncoder(),
                        stype.numerical: LinearEncoder(na_strategy=NAStrategy.MEAN),
                    },
                )
                for table in tables
            }
        )
        widths = {table: graph[table].tf.num_cols * channels for table in tables}
        self.body: nn.Module
        if model == "sage":
            self.body, width = Sage(widths, self.links, contest), channels
        else:
            depth, width = len(contest.fan_out), widths[self.target]
            self.body = DBFormer(
                tables, self.links, statistics, channels, "sum", depth, contest.heads
            )
        outputs = nn.Linear(64, max(contest.classes, 1))
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(width, 64), nn.GELU(), outputs)

    def forward(self, batch: Any) -> Tensor:
        states = {table: embedder(batch[table].tf)[0] for table, embedder in self.embedders.items()}
        states = self.body(states, {link: batch[link].edge_index for link in self.links})
        outputs: Tensor = self.head(states[self.target][: batch[self.target].batch_size])
        return outputs
