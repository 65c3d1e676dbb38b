"""Draws a schema as an SVG diagram.

Graphviz places boxes of a known size and routes the edges; the text is written here, in a
monospaced font. So no user's name passes through Graphviz's markup, and the picture does not
depend on the fonts of the host that draws it.
"""

import math
from xml.etree.ElementTree import Element, tostring

from relarium.diagrams import Detail
from relarium.schema import Schema, Table
from relarium.task import Target
from relarium_migration.diagram.boxes import measure
from relarium_migration.diagram.layout import place
from relarium_migration.diagram.shapes import STYLE, add, draw_box, draw_edge

MARGIN = 12


def draw(schema: Schema, target: Target | None, detail: Detail = Detail.ALL) -> bytes:
    links = [(table.name, key) for table in schema.tables for key in table.foreign_keys]
    absent = sorted({key.parent for _, key in links} - set(schema.table_names))
    tables = [*schema.tables, *(Table(name=name, columns=()) for name in absent)]
    boxes = {table.name: measure(table, schema, target, detail) for table in tables}
    corners, routes = place(boxes, links)

    points = [*corners.values(), *(point for route in routes for point in route)]
    points += [(x + boxes[n].width, y + boxes[n].height) for n, (x, y) in corners.items()]
    xs, ys = zip(*points or [(0, 0)], strict=True)
    width, height = (math.ceil(max(axis) - min(axis)) + 2 * MARGIN for axis in (xs, ys))
    view = f"{min(xs) - MARGIN:.0f} {min(ys) - MARGIN:.0f} {width} {height}"
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=view)
    svg.attrib |= {"width": str(width), "height": str(height)}
    add(svg, "style", STYLE)
    for (child, key), route in zip(links, routes, strict=True):
        draw_edge(svg, boxes[child].table, key, route)
    for name, box in boxes.items():
        draw_box(svg, box, corners[name])
    return tostring(svg, encoding="unicode").encode()
