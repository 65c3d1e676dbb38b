"""Assembles a blueprint's parts for one graph, and runs them by a sampler's plan."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from relarium_learner.data.graph import Graph, Shape
from relarium_learner.sampling.plan import LayerPlan, Plan


@dataclass(frozen=True)
class Blueprint:
    """How to make each part. Every table, link and layer gets a module of its own."""

    embedder: Callable[[Shape], nn.Module]
    """(frame, degrees) to rows, which are [rows, columns, channels] throughout."""
    pre_combination: Callable[[], nn.Module]
    """Rows to rows."""
    combination: Callable[[], nn.Module]
    """(receivers, senders, edges) to an update, aggregated over each receiver's neighbours."""
    link_aggregation: Callable[[Tensor, Sequence[Tensor]], Tensor]
    """(rows, an update from each link) to one update."""
    post_combination: Callable[[], nn.Module]
    """(rows, update) to rows."""
    head: Callable[[int, int], nn.Module]
    """Made for (columns, outputs). The seeds' rows to [seeds, outputs]."""


class Layer(nn.Module):
    """Holds modules only for the tables and links that can reach a seed in the hops left."""

    def __init__(self, blueprint: Blueprint, graph: Graph, hops_left: int) -> None:
        super().__init__()
        senders, receivers = graph.within(hops_left), graph.within(hops_left - 1)
        links = [link.name for link in graph.links if link.receiver in receivers]
        self.pre_combinations = nn.ModuleDict({t: blueprint.pre_combination() for t in senders})
        self.combinations = nn.ModuleDict({link: blueprint.combination() for link in links})
        self.link_aggregation = blueprint.link_aggregation
        self.post_combinations = nn.ModuleDict({t: blueprint.post_combination() for t in receivers})

    def forward(self, inputs: dict[str, Tensor], plan: LayerPlan) -> dict[str, Tensor]:
        inputs = {table: self.pre_combinations[table](rows) for table, rows in inputs.items()}
        kept = {table: inputs[table][:count] for table, count in plan.outputs.items()}
        updates = defaultdict(list)
        for edges in plan.edges:
            link = edges.link
            update = self.combinations[link.name](kept[link.receiver], inputs[link.sender], edges)
            updates[link.receiver].append(update)
        return {
            table: self.post_combinations[table](rows, self.link_aggregation(rows, updates[table]))
            for table, rows in kept.items()
        }


class Network(nn.Module):
    def __init__(self, blueprint: Blueprint, graph: Graph, depth: int, outputs: int) -> None:
        super().__init__()
        self.embedders = nn.ModuleDict(
            {table: blueprint.embedder(graph.shapes[table]) for table in graph.within(depth)}
        )
        self.layers = nn.ModuleList(Layer(blueprint, graph, hops) for hops in range(depth, 0, -1))
        self.head = blueprint.head(graph.shapes[graph.target].columns, outputs)

    def forward(self, graph: Graph, plan: Plan) -> Tensor:
        states = {}
        for table, rows in plan.rows.items():
            store = graph.data[table]
            states[table] = self.embedders[table](store.tf[rows], store.degrees[rows])
        for layer, layer_plan in zip(self.layers, plan.layers, strict=True):
            states = layer(states, layer_plan)
        outputs: Tensor = self.head(states[graph.target])  # [seeds, outputs]
        return outputs
