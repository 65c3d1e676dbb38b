"""Writes boxes and edges as SVG. The page's script finds them by their `data-` attributes."""

from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement

from relarium.schema import ForeignKey, Table
from relarium_migration.diagram.boxes import (
    HEAD,
    MARK,
    PAD,
    ROW,
    Box,
    count_label,
    first_shared,
    label,
    omitted_label,
    type_label,
)
from relarium_migration.diagram.layout import FOOT, Point

STYLE = """
svg{--paper:#fff;--head:#eef1f4;--line:#b9c1cb;--ink:#1b2129;--soft:#5a6573;--accent:#0b6a73;
--wash:#dcf0f1;--warn:#a8480b;font:12px ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace}
@media(prefers-color-scheme:dark){svg{--paper:#181d23;--head:#252c35;--line:#46515e;--ink:#e3e7ec;
--soft:#9aa6b4;--accent:#62c6cf;--wash:#15383d;--warn:#f0a265;color-scheme:dark}}
text{fill:var(--ink);white-space:pre}.soft{fill:var(--soft)}.strong{font-weight:700}
.mark{fill:var(--accent);font-size:10px;font-weight:700}.end{text-anchor:end}
.paper{fill:var(--paper)}.head{fill:var(--head)}.wash{fill:var(--wash)}
.frame{fill:none;stroke:var(--line)}.absent .frame,.inferred .line{stroke-dasharray:6 4}
.target .frame{stroke:var(--accent);stroke-width:1.5}.edge{fill:none;stroke:var(--soft)}
.target .head{fill:var(--wash)}.orphans{stroke:var(--warn);stroke-width:2}
"""


def draw_edge(svg: Element, table: Table, key: ForeignKey, route: list[Point]) -> None:
    child = table.name
    style = "edge" + " inferred" * key.inferred + " orphans" * bool(key.orphans)
    group = add(svg, "g", style=style)
    group.attrib |= {"data-child": _encoded(child), "data-parent": _encoded(key.parent)}
    remarks = ", inferred" * key.inferred + (f", {key.orphans:,} orphans" if key.orphans else "")
    parent = f"{key.parent} ({', '.join(key.parent_columns)})"
    add(group, "title", f"{child} ({', '.join(key.columns)}) → {parent}{remarks}")
    first, *rest = (f"{x:.1f},{y:.1f}" for x, y in route)
    add(group, "path", style="line", d=f"M{first}C{' '.join(rest)}")
    way = -1 if child == key.parent else 1
    bar = f"M{first}h-{FOOT}m6,-5v10"
    is_single = bool(table.primary_key) and set(table.primary_key) <= set(key.columns)
    toes = f"m{-way * 6},-5v10" if is_single else f"m0,-5l{-way * 11},5l{way * 11},5"
    add(group, "path", style="feet", d=f"{bar}M{rest[-1]}h{way * FOOT}{toes}")
    if any(column.nullable for column in table.columns if column.name in key.columns):
        add(group, "circle", style="paper", cx=route[0][0] - 5, cy=route[0][1], r=3.5)


def draw_box(svg: Element, box: Box, corner: Point) -> None:
    table, width = box.table, box.width
    style = "table" + " target" * (box.target is not None) + " absent" * box.absent
    group = add(svg, "g", style=style, transform=f"translate({corner[0]},{corner[1]})")
    group.set("data-table", _encoded(table.name))
    add(group, "rect", style="paper", width=width, height=box.height)
    add(group, "rect", style="head", width=width, height=HEAD)
    add(group, "text", table.name, "strong", x=PAD, y=18)
    add(group, "text", count_label(table, box.absent), "soft end", x=width - PAD, y=18)
    foreign = {name for key in table.foreign_keys for name in key.columns}
    shared = first_shared(box.rows)
    for number, row in enumerate(box.rows):
        top, cell = HEAD + ROW * number, box.cell if number >= shared else width
        for stack, column in enumerate(row):
            left, y, aimed = stack * cell, top + 14, column.name == box.target
            if aimed:
                add(group, "rect", style="wash", y=top, width=width, height=ROW)
            marks = ["PK"] * (column.name in table.primary_key) + ["FK"] * (column.name in foreign)
            if marks:
                add(group, "text", " ".join(marks), "mark", x=left + PAD, y=y)
            add(group, "text", label(column, box.target), "strong" * aimed, x=left + MARK, y=y)
            if sql_type := type_label(column, box.detail):
                add(group, "text", sql_type, "soft end", x=left + cell - PAD, y=y)
    if box.omitted:
        add(group, "text", omitted_label(box.omitted), "soft", x=MARK, y=box.height - 6)
    add(group, "rect", style="frame", width=width, height=box.height)


def add(parent: Element, tag: str, text: str = "", style: str = "", **values: object) -> Element:
    element = SubElement(parent, tag, {name: str(value) for name, value in values.items()})
    if style:
        element.set("class", style)
    # XML has no way to write most control characters.
    element.text = "".join(c if c.isprintable() else " " for c in text)
    return element


def _encoded(name: str) -> str:
    """Unlike the text that is shown, this keeps every character of a name."""
    return quote(name, safe="")
