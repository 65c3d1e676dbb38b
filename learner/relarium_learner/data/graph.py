"""The heterogeneous tabular graph (thesis 4.1.1 and 4.1.4)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch_frame import stype
from torch_geometric.data import HeteroData

from relarium_learner.data.detection import Meanings
from relarium_learner.data.encoding import encode_table, standardised
from relarium_learner.data.joins import join
from relarium_learner.problem import Database, Rows


@dataclass(frozen=True)
class Link:
    """One direction of a foreign key. Messages flow from the sender's rows to the receiver's."""

    sender: str
    name: str
    receiver: str
    is_single: bool
    """No row receives from more than one row."""

    @property
    def edge_type(self) -> tuple[str, str, str]:
        return self.sender, self.name, self.receiver


@dataclass(frozen=True)
class Shape:
    """What a row of a table consists of."""

    numbers: int
    cardinalities: tuple[int, ...]
    degrees: int

    @property
    def has_structure(self) -> bool:
        """Whether a row has a column for its degrees. A table of keys alone always has one."""
        return self.degrees > 0 or not (self.numbers or self.cardinalities)

    @property
    def columns(self) -> int:
        return self.numbers + len(self.cardinalities) + self.has_structure


@dataclass(frozen=True)
class Graph:
    """Node types are `table0`, `table1` and so on, since SQL allows names that torch refuses."""

    data: HeteroData
    """A node store has `name`, `tf` and `degrees`; an edge store has `edge_index`."""
    shapes: dict[str, Shape]
    links: tuple[Link, ...]
    target: str

    def within(self, hops: int) -> list[str]:
        """The tables whose rows can reach a target row in that many hops."""
        reached = {self.target}
        for _ in range(hops):
            reached |= {link.sender for link in self.links if link.receiver in reached}
        return [table for table in self.shapes if table in reached]

    def move_features(self, device: torch.device) -> None:
        """The edges stay on the host, where the sampler runs."""
        for store in self.data.node_stores:
            store.tf, store.degrees = store.tf.to(device), store.degrees.to(device)


def build_graph(database: Database, meanings: Meanings) -> Graph:
    tables = database.schema.tables
    types = {table.name: f"table{number}" for number, table in enumerate(tables)}
    data = HeteroData()
    links: list[Link] = []
    degrees: dict[str, list[Rows]] = {table.name: [] for table in tables}

    def add_link(sender: str, receiver: str, senders: Rows, receivers: Rows) -> None:
        counts = np.bincount(receivers, minlength=len(database.frames[receiver]))
        link = Link(types[sender], f"link{len(links)}", types[receiver], bool(counts.max() == 1))
        data[link.edge_type].edge_index = torch.from_numpy(
            np.stack([senders, receivers])
        )  # [2, edges]
        links.append(link)
        # Attention weights sum to one and the sampler cuts long lists, so both lose the count.
        if not link.is_single and counts.min() < counts.max():
            degrees[receiver].append(counts)

    for table in tables:
        for key in table.foreign_keys:
            children, parents = join(database, table, key)
            if len(children):
                add_link(table.name, key.parent, children, parents)
                add_link(key.parent, table.name, parents, children)

    shapes = {}
    for table in tables:
        rows = database.frames[table.name]
        encoded = encode_table(table, rows, meanings[table.name])
        store = data[types[table.name]]
        store.name, store.num_nodes, store.tf = table.name, len(rows), encoded.frame
        store.degrees = torch.zeros(len(rows), len(degrees[table.name]))  # [rows, links]
        for position, counts in enumerate(degrees[table.name]):
            store.degrees[:, position] = torch.from_numpy(standardised(np.log1p(counts)))
        numbers = len(encoded.frame.col_names_dict.get(stype.numerical, ()))
        shapes[types[table.name]] = Shape(numbers, encoded.cardinalities, store.degrees.size(1))
    return Graph(data, shapes, tuple(links), types[database.target_table])
