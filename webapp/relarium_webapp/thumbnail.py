"""Shrinks a stored diagram to its boxes and lines, for a card."""

from xml.etree.ElementTree import Element, SubElement, parse, tostring

from relarium.diagrams import Detail
from relarium_webapp.datasets import find_diagram
from relarium_webapp.memory import remembered
from relarium_webapp.site import Site

WIDTH, HEIGHT, MARGIN = 320, 180, 10
_MOST_SCALE = 0.5
_MOST_STRETCH = 3

_STYLE = """
svg{--paper:#fff;--head:#c3cbd5;--line:#9aa5b2;--accent:#0b6a73}
@media(prefers-color-scheme:dark){svg{--paper:#1c232b;--head:#46515e;--line:#667383;--accent:#62c6cf}}
rect,path{vector-effect:non-scaling-stroke;stroke:var(--line);stroke-width:.8;fill:none}
.paper{fill:var(--paper)}.head{fill:var(--head);stroke:none}
.target .paper{stroke:var(--accent)}.target .head{fill:var(--accent)}
"""


@remembered
def thumbnail(site: Site, name: str) -> bytes:
    diagram = parse(site.files.path(find_diagram(site, name, Detail.KEYS).sha256)).getroot()
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {HEIGHT}")
    svg.attrib |= {"width": str(WIDTH), "height": str(HEIGHT)}
    SubElement(svg, "style").text = _STYLE
    scene = SubElement(svg, "g", transform=_fitted(diagram.attrib["viewBox"]))
    for line in diagram.iterfind("{*}g/{*}path[@class='line']"):
        SubElement(scene, "path", d=line.attrib["d"])
    for box in diagram.iterfind("{*}g[@transform]"):
        kept = SubElement(scene, "g", {key: box.attrib[key] for key in ("class", "transform")})
        for shape in box.findall("{*}rect")[:2]:
            SubElement(kept, "rect", shape.attrib)
    return tostring(svg)


def _fitted(view_box: str) -> str:
    """With no text to distort, a tall or flat layout may be stretched to fill the card."""
    left, top, width, height = map(float, view_box.split())
    x = min((WIDTH - 2 * MARGIN) / width, _MOST_SCALE)
    y = min((HEIGHT - 2 * MARGIN) / height, _MOST_SCALE)
    x, y = min(x, y * _MOST_STRETCH), min(y, x * _MOST_STRETCH)
    centre = f"{-left - width / 2:.0f},{-top - height / 2:.0f}"
    return f"translate({WIDTH // 2},{HEIGHT // 2}) scale({x:.4f},{y:.4f}) translate({centre})"
