"""Draws a schema as an SVG diagram.

Graphviz places boxes of a known size and routes the edges; the text is written here, in a
monospaced font. So no user's name passes through Graphviz's markup, and the picture does not
depend on the fonts of the host that draws it.
"""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

import pygraphviz

from relarium.schema import Column, ForeignKey, Schema, Table
from relarium.task import Target

LETTER = 7.3  # The advance of a 12px monospaced letter, rounded up.
ROW, HEAD, PAD, MARK, MARGIN = 20, 28, 10, 46, 12
FOOT = 14  # The straight end of an edge, on which its crow's foot or bar lies.
LOOP = 44
LONGEST_STACK = 36
LONGEST_TYPE = 22

_STYLE = """
svg{--paper:#fff;--head:#eef1f4;--line:#b9c1cb;--ink:#1b2129;--soft:#5a6573;--accent:#0b6a73;
--wash:#dcf0f1;--warn:#a8480b;font:12px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}
@media(prefers-color-scheme:dark){svg{--paper:#181d23;--head:#252c35;--line:#46515e;--ink:#e3e7ec;
--soft:#9aa6b4;--accent:#62c6cf;--wash:#15383d;--warn:#f0a265;color-scheme:dark}}
text{fill:var(--ink);white-space:pre}.soft{fill:var(--soft)}.strong{font-weight:700}
.mark{fill:var(--accent);font-size:10px;font-weight:700}.end{text-anchor:end}
.paper{fill:var(--paper)}.head{fill:var(--head)}.wash{fill:var(--wash)}
.frame{fill:none;stroke:var(--line)}.absent .frame,.inferred .line{stroke-dasharray:6 4}
.target .frame{stroke:var(--accent);stroke-width:1.5}.edge{fill:none;stroke:var(--soft)}
.orphans{stroke:var(--warn);stroke-width:2}
"""

Point = tuple[float, float]


@dataclass(frozen=True)
class _Box:
    table: Table
    rows: tuple[tuple[Column, ...], ...]
    target: str | None
    absent: bool
    cell: int
    """The width of a column that shares its row with others."""
    width: int

    @property
    def height(self) -> int:
        return HEAD + ROW * len(self.rows)

    def row_of(self, columns: tuple[str, ...]) -> int:
        """The row at which a key's edge ends. The heading, row -1, stands in for a lost column."""
        return next((n for n, row in enumerate(self.rows) if row[0].name in columns[:1]), -1)


def draw(schema: Schema, target: Target | None) -> bytes:
    links = [(table.name, key) for table in schema.tables for key in table.foreign_keys]
    absent = sorted({key.parent for _, key in links} - set(schema.table_names))
    tables = [*schema.tables, *(Table(name=name, columns=()) for name in absent)]
    boxes = {table.name: _box(table, schema, target, table.name in absent) for table in tables}
    corners, routes = _place(boxes, links)

    points = [*corners.values(), *(point for route in routes for point in route)]
    points += [(x + boxes[n].width, y + boxes[n].height) for n, (x, y) in corners.items()]
    xs, ys = zip(*points or [(0, 0)], strict=True)
    width, height = (math.ceil(max(axis) - min(axis)) + 2 * MARGIN for axis in (xs, ys))
    view = f"{min(xs) - MARGIN:.0f} {min(ys) - MARGIN:.0f} {width} {height}"
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=view)
    svg.attrib |= {"width": str(width), "height": str(height)}
    _add(svg, "style", _STYLE)
    for (child, key), route in zip(links, routes, strict=True):
        _draw_edge(svg, child, key, route)
    for name, box in boxes.items():
        _draw_box(svg, box, corners[name])
    return tostring(svg, encoding="unicode").encode()


def _box(table: Table, schema: Schema, target: Target | None, absent: bool) -> _Box:
    aim = target.column if target and target.table == table.name else None
    rows = [(column,) for column in table.columns]
    stacked = _stacked(table, schema, aim) if len(rows) > LONGEST_STACK else rows

    def widest(columns: Iterable[Column]) -> int:
        texts = (_name(column, aim) + _type(column) for column in columns)
        return MARK + max(map(_width, texts), default=0) + 3 * PAD

    cell = widest(column for row in stacked[_first_shared(stacked) :] for column in row)
    heading = _width(table.name + _count(table, absent)) + 4 * PAD
    width = max(heading, widest(table.columns), cell * max(map(len, stacked), default=1))
    return _Box(table, tuple(stacked), aim, absent, cell, width)


def _stacked(table: Table, schema: Schema, aim: str | None) -> list[tuple[Column, ...]]:
    """A wide table's keys keep a row each, for their edges. The rest stand side by side."""
    keyed = {aim, *table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    referring = (key for other in schema.tables for key in other.foreign_keys)
    keyed |= {name for key in referring if key.parent == table.name for name in key.parent_columns}
    rest = [column for column in table.columns if column.name not in keyed]
    stacks = min(math.ceil(len(rest) / LONGEST_STACK), math.isqrt(len(rest) // 10) + 1)
    depth = math.ceil(len(rest) / max(stacks, 1))
    rows: list[tuple[Column, ...]] = [(c,) for c in table.columns if c.name in keyed]
    return rows + [tuple(rest[start::depth]) for start in range(depth)]


def _first_shared(rows: Sequence[tuple[Column, ...]]) -> int:
    return next((number for number, row in enumerate(rows) if len(row) > 1), len(rows))


def _place(
    boxes: dict[str, _Box], links: list[tuple[str, ForeignKey]]
) -> tuple[dict[str, Point], list[list[Point]]]:
    """Each box's top left corner, and each key's Bézier points from its parent to its child."""
    graph = pygraphviz.AGraph(
        directed=True, strict=False, rankdir="LR", ranksep=0.7, nodesep=0.3, pack=24, nslimit=20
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


def _outline(box: _Box) -> str:
    """An empty Graphviz table with a port for each row, and room on both sides for the feet."""
    cells = "".join(
        f'<TR><TD PORT="r{row}" FIXEDSIZE="TRUE" WIDTH="{box.width + 2 * FOOT}" HEIGHT="{height}">'
        "</TD></TR>"
        for row, height in enumerate([HEAD] + [ROW] * len(box.rows))
    )
    return f'<<TABLE BORDER="0" CELLBORDER="0" CELLSPACING="0" CELLPADDING="0">{cells}</TABLE>>'


def _points(position: str) -> Iterator[Point]:
    for pair in position.split():
        x, y = pair.split(",")
        yield float(x), -float(y)  # Graphviz counts upwards.


def _draw_edge(svg: Element, child: str, key: ForeignKey, route: list[Point]) -> None:
    style = "edge" + " inferred" * key.inferred + " orphans" * bool(key.orphans)
    group = _add(svg, "g", style=style)
    remarks = ", inferred" * key.inferred + (f", {key.orphans:,} orphans" if key.orphans else "")
    parent = f"{key.parent} ({', '.join(key.parent_columns)})"
    _add(group, "title", f"{child} ({', '.join(key.columns)}) → {parent}{remarks}")
    first, *rest = (f"{x:.1f},{y:.1f}" for x, y in route)
    _add(group, "path", style="line", d=f"M{first}C{' '.join(rest)}")
    way = -1 if child == key.parent else 1
    bar = f"M{first}h-{FOOT}m7,-5v10"
    foot = f"M{rest[-1]}h{way * FOOT}m0,-5l{-way * 11},5l{way * 11},5"
    _add(group, "path", style="feet", d=bar + foot)


def _draw_box(svg: Element, box: _Box, corner: Point) -> None:
    table, width = box.table, box.width
    style = "table" + " target" * (box.target is not None) + " absent" * box.absent
    group = _add(svg, "g", style=style, transform=f"translate({corner[0]},{corner[1]})")
    _add(group, "rect", style="paper", width=width, height=box.height)
    _add(group, "rect", style="head", width=width, height=HEAD)
    _add(group, "text", table.name, "strong", x=PAD, y=18)
    _add(group, "text", _count(table, box.absent), "soft end", x=width - PAD, y=18)
    foreign = {name for key in table.foreign_keys for name in key.columns}
    shared = _first_shared(box.rows)
    for number, row in enumerate(box.rows):
        top, cell = HEAD + ROW * number, box.cell if number >= shared else width
        for stack, column in enumerate(row):
            left, y, aimed = stack * cell, top + 14, column.name == box.target
            if aimed:
                _add(group, "rect", style="wash", y=top, width=width, height=ROW)
            marks = ["PK"] * (column.name in table.primary_key) + ["FK"] * (column.name in foreign)
            if marks:
                _add(group, "text", " ".join(marks), "mark", x=left + PAD, y=y)
            _add(group, "text", _name(column, box.target), "strong" * aimed, x=left + MARK, y=y)
            _add(group, "text", _type(column), "soft end", x=left + cell - PAD, y=y)
    _add(group, "rect", style="frame", width=width, height=box.height)


def _add(parent: Element, tag: str, text: str = "", style: str = "", **values: object) -> Element:
    element = SubElement(parent, tag, {name: str(value) for name, value in values.items()})
    if style:
        element.set("class", style)
    # XML has no way to write most control characters.
    element.text = "".join(c if c.isprintable() else " " for c in text)
    return element


def _name(column: Column, aim: str | None) -> str:
    return column.name + " (target)" * (column.name == aim)


def _type(column: Column) -> str:
    text = column.sql_type
    return text if len(text) <= LONGEST_TYPE else text[: LONGEST_TYPE - 1] + "…"


def _count(table: Table, absent: bool) -> str:
    if table.rows is None:
        return "absent" * absent
    return f"{table.rows:,} row{'s' * (table.rows != 1)}"


def _width(text: str) -> int:
    letters = sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
    return math.ceil(letters * LETTER)
