"""A `Graph` as safetensors and JSON. It needs no library but torch and safetensors."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.data.cells import Cells
from relarium_learner.data.graph import DateColumn, Graph
from relarium_learner.data.layout import Layout, Link, Shape

FORMAT = 1
OUTLINE, TENSORS = "graph.json", "graph.safetensors"


class UnreadableGraphError(ValueError):
    """The files are absent, damaged, or of another format."""


def save_graph(graph: Graph, folder: Path) -> None:
    parts: dict[str, dict[str, Any]] = {
        "graph": {"ranks": graph.ranks},
        "adjacency": vars(graph.adjacency),
        **{f"table{number}": vars(cells) for number, cells in enumerate(graph.tables)},
        **{f"date{number}": vars(date) for number, date in enumerate(graph.dates)},
    }
    tensors = {
        f"{part}.{name}": value.cpu().contiguous()
        for part, fields in parts.items()
        for name, value in fields.items()
        if isinstance(value, Tensor)
    }
    save_file(tensors, folder / TENSORS)
    dates = [(date.table, date.field, date.column) for date in graph.dates]
    outline = {"format": FORMAT, "layout": asdict(graph.layout), "dates": dates}
    (folder / OUTLINE).write_text(json.dumps(outline))
    shutil.copymode(folder / OUTLINE, folder / TENSORS)  # safetensors ignores the umask.


def load_graph(folder: Path) -> Graph:
    try:
        outline = json.loads((folder / OUTLINE).read_bytes())
        if outline["format"] != FORMAT:
            raise ValueError(f"it has format {outline['format']}, and this version reads {FORMAT}")
        return _assemble(outline, load_file(folder / TENSORS))
    except (OSError, ValueError, LookupError, TypeError, SafetensorError) as error:
        raise UnreadableGraphError(f"Cannot read the graph in {folder}: {error}") from None


def _assemble(outline: dict[str, Any], tensors: dict[str, Tensor]) -> Graph:
    parts: dict[str, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        part, field = name.split(".")
        parts.setdefault(part, {})[field] = tensor
    shapes = tuple(Shape(**_with_tuples(shape)) for shape in outline["layout"]["shapes"])
    links = tuple(Link(**_with_tuples(link)) for link in outline["layout"]["links"])
    return Graph(
        Layout(shapes, links, outline["layout"]["target"]),
        tuple(Cells(**parts[f"table{number}"]) for number in range(len(shapes))),
        Adjacency(**parts["adjacency"]),
        tensors.get("graph.ranks"),
        tuple(
            DateColumn(table, field, column, tensors[f"date{number}.moments"])
            for number, (table, field, column) in enumerate(outline["dates"])
        ),
    )


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_tuples(inner) for name, inner in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
