"""A graph in the containers of PyTorch Geometric and PyTorch Frame, for models written on those."""

import torch
from torch_frame import TensorFrame, stype
from torch_geometric.data import HeteroData

from relarium_learner.data.codebook import Codebook
from relarium_learner.data.graph import Graph
from relarium_learner.kernels.counting import spread


def edge_index(graph: Graph, link: int) -> torch.Tensor:
    """[2, edges]: every pair of a sender and a receiver, whatever their times."""
    rows = torch.arange(len(graph.tables[graph.layout.links[link].receiver]), device=graph.device)
    starts, counts = graph.adjacency.spans(torch.full_like(rows, link), rows, None)
    receivers, places = spread(counts)
    return torch.stack([graph.adjacency.members[starts[receivers] + places].long(), receivers])


def to_hetero_data(graph: Graph, codebook: Codebook) -> HeteroData:
    """Node types are `table0`, `table1` and so on. Each has its `name`, and a `tf` of its numbers
    and categories. An edge type is named `link0`, `link1` and so on, and has its `name` too."""
    data = HeteroData()
    for table, (cells, code) in enumerate(zip(graph.tables, codebook.tables, strict=True)):
        parts = [
            (stype.numerical, cells.numbers, list(code.numbers)),
            (stype.categorical, cells.categories.long(), list(code.categories)),
        ]
        features = {kind: values for kind, values, names in parts if names}
        columns = {kind: names for kind, _, names in parts if names}
        store = data[f"table{table}"]
        store.name, store.num_nodes = code.name, len(cells)
        store.tf = TensorFrame(features, columns, num_rows=len(cells))
    for number, link in enumerate(graph.layout.links):
        store = data[f"table{link.sender}", f"link{number}", f"table{link.receiver}"]
        store.name, store.edge_index = link.name, edge_index(graph, number)
    return data
