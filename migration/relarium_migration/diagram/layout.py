"""Has Graphviz place the boxes and route the edges."""

from collections.abc import Iterator

import pygraphviz

from relarium.schema import ForeignKey
from relarium_migration.diagram.boxes import HEAD, ROW, Box

FOOT = 18  # The straight end of an edge, on which its crow's foot or bar lies.
LOOP = 48

Point = tuple[float, float]


def place(
    boxes: dict[str, Box], links: list[tuple[str, ForeignKey]]
) -> tuple[dict[str, Point], list[list[Point]]]:
    """Each box's top left corner, and each key's Bézier points from its parent to its child."""
    graph = pygraphviz.AGraph(
        directed=True, strict=False, rankdir="LR", ranksep=0.5, nodesep=0.25, pack=24, nslimit=20
    )
    node = {name: f"t{number}" for number, name in enumerate(boxes)}
    for name, box in boxes.items():
        graph.add_node(node[name], shape="plain", label=_outline(box))
    ends = [
        (boxes[key.parent].row_of(key.parent_columns), boxes[child].row_of(key.columns))
        for child, key in links
    ]
    for number, ((child, key), (tail, head)) in enumerate(zip(links, ends, strict=True)):
        if child != key.parent:
            ports = {"tailport": f"r{tail + 1}:e", "headport": f"r{head + 1}:w"}
            graph.add_edge(node[key.parent], node[child], key=str(number), dir="none", **ports)
    graph.layout("dot")

    corners: dict[str, Point] = {}
    for name, box in boxes.items():
        ((x, y),) = _points(graph.get_node(node[name]).attr["pos"])
        corners[name] = (round(x - box.width / 2), round(y - box.height / 2))

    def end(name: str, row: int, side: int) -> Point:
        x, y = corners[name]
        middle = HEAD + ROW * (row + 0.5) if row >= 0 else HEAD / 2
        return x + (boxes[name].width + FOOT if side > 0 else -FOOT), y + middle

    routes = []
    for number, ((child, key), (tail, head)) in enumerate(zip(links, ends, strict=True)):
        first, last = end(key.parent, tail, 1), end(child, head, -1)
        if child == key.parent:
            last = end(child, head, 1)
            bends = [(first[0] + LOOP - FOOT, first[1]), (last[0] + LOOP - FOOT, last[1])]
        else:
            edge = graph.get_edge(node[key.parent], node[child], key=str(number))
            bends = list(_points(edge.attr["pos"] or ""))[1:-1] or [first, last]
        routes.append([first, *bends, last])
    return corners, routes


def _outline(box: Box) -> str:
    """An empty Graphviz table with a port for each row, and room on both sides for the feet."""
    cells = "".join(
        f'<TR><TD PORT="r{row}" FIXEDSIZE="TRUE" WIDTH="{box.width + 2 * FOOT}" HEIGHT="{height}">'
        "</TD></TR>"
        for row, height in enumerate([HEAD] + [ROW] * box.depth)
    )
    return f'<<TABLE BORDER="0" CELLBORDER="0" CELLSPACING="0" CELLPADDING="0">{cells}</TABLE>>'


def _points(position: str) -> Iterator[Point]:
    for pair in position.split():
        x, y = pair.split(",")
        yield float(x), -float(y)  # Graphviz counts upwards.
