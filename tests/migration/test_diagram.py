from itertools import combinations
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring

import pytest

from relarium.diagrams import Detail
from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium.task import Target
from relarium_migration.diagram import draw
from relarium_migration.diagram.layout import FOOT


def table(name, *columns, keys=(), rows=3):
    return Table(
        name=name,
        columns=tuple(Column(name=c, sql_type="int(11)", kind=Kind.INTEGER) for c in columns),
        primary_key=columns[:1],
        foreign_keys=tuple(keys),
        rows=rows,
    )


def key(column, parent, parent_column="id", **facts):
    return ForeignKey(columns=(column,), parent=parent, parent_columns=(parent_column,), **facts)


def picture(*tables, target=None, detail=Detail.ALL):
    return fromstring(draw(Schema(tables=tables), target, detail))


def groups(svg, style):
    return [group for group in svg.findall("{*}g") if style in group.get("class").split()]


def words(element):
    return [text.text for text in element.findall(".//{*}text")]


def bounds(box):
    x, y = map(float, box.get("transform").removeprefix("translate(")[:-1].split(","))
    frame = box.find("{*}rect")
    return x, y, x + float(frame.get("width")), y + float(frame.get("height"))


SHOP = (
    table("customer", "id", "churned", rows=12_345),
    table("order", "id", "customer", keys=[key("customer", "customer")], rows=1),
)


def test_tables_show_counts_types_keys_and_the_target():
    svg = picture(*SHOP, target=Target(table="customer", column="churned"))
    customer, order = groups(svg, "table")
    assert words(customer) == [
        *("customer", "12,345 rows"),
        *("PK", "id", "int(11)"),
        *("churned (target)", "int(11)"),
    ]
    assert {"1 row", "FK"} <= set(words(order))
    assert groups(svg, "target") == [customer]


def test_the_diagram_of_keys_keeps_keys_the_target_and_what_is_referred_to():
    parent = table("parent", "id", "code", "label", "a", "b")
    child = table("child", "id", "code", keys=[key("code", "parent", "code")])
    svg = picture(parent, child, target=Target(table="parent", column="label"), detail=Detail.KEYS)
    assert [words(box)[2:] for box in groups(svg, "table")] == [
        ["PK", "id", "code", "label (target)", "+ 2 columns"],
        ["PK", "id", "FK", "code"],
    ]


def test_the_ends_of_an_edge_tell_one_from_many_and_optional_from_required():
    child = table("c", "id", "other", keys=[key("id", "p"), key("other", "p")])
    required = child.columns[0].model_copy(update={"nullable": False})
    child = child.model_copy(update={"columns": (required, child.columns[1])})
    edges = groups(picture(table("p", "id"), child), "edge")
    assert ["l" in edge.find("{*}path[@class='feet']").get("d") for edge in edges] == [False, True]
    assert [edge.find("{*}circle") is not None for edge in edges] == [False, True]


def test_an_edge_runs_from_the_parents_row_to_the_childs():
    svg = picture(*SHOP)
    customer, order = map(bounds, groups(svg, "table"))
    (edge,) = groups(svg, "edge")
    points = edge.find("{*}path").get("d")[1:].replace("C", " ").split()
    first, last = (tuple(map(float, point.split(","))) for point in (points[0], points[-1]))
    assert first == (customer[2] + FOOT, customer[1] + 38)
    assert last == (order[0] - FOOT, order[1] + 58)


def test_inferred_and_broken_keys_differ_from_sound_ones():
    keys = [key("a", "p", orphans=0), key("b", "p", inferred=True), key("c", "p", orphans=1_200)]
    edges = groups(picture(table("p", "id"), table("c", "id", "a", "b", "c", keys=keys)), "edge")
    assert [edge.get("class") for edge in edges] == ["edge", "edge inferred", "edge orphans"]
    assert "1,200 orphans" in edges[2].find("{*}title").text


def test_absent_parents_loops_and_cycles_are_drawn():
    keys = [key("boss", "a"), key("b", "b"), key("lost", "gone"), key("b", "b", "no_such_column")]
    svg = picture(
        table("a", "id", "boss", "b", "lost", keys=keys), table("b", "id", keys=[key("id", "a")])
    )
    assert len(groups(svg, "edge")) == 5
    assert [words(box) for box in groups(svg, "absent")] == [["gone", "absent"]]


@pytest.mark.parametrize(
    "name",
    ["<script>alert(1)</script>", 'a"b\\N{|}', "&amp;]]>", "Order Details", "žluť 表", "n:e"],
)
def test_names_stay_text(name):
    svg = picture(table(name, name), table("child", "id", keys=[key("id", name, name)]))
    assert words(svg).count(name) == 2
    tags = {element.tag.partition("}")[2] for element in svg.iter()}
    assert tags == {"svg", "style", "g", "title", "path", "circle", "rect", "text"}
    assert unquote(groups(svg, "table")[0].get("data-table")) == name


def test_control_characters_leave_the_file_well_formed():
    assert "a b" in words(picture(table("t", "a\x01b")))


def test_an_empty_schema_is_an_empty_picture():
    assert words(picture()) == []


def test_a_wide_table_keeps_every_column_and_is_folded():
    names = [f"f{number}" for number in range(1_000)]
    (box,) = groups(picture(table("wide", *names)), "table")
    assert set(names) <= set(words(box))
    left, top, right, bottom = bounds(box)
    assert 1 / 3 < (right - left) / (bottom - top) < 3


def test_many_tables_are_drawn_apart_and_alike_each_time():
    tables = tuple(
        table(f"t{n}", "id", "a", "b", keys=[key("a", f"t{n // 2}"), key("b", f"t{n // 7}")])
        if n < 60
        else table(f"t{n}", "id")
        for n in range(70)
    )
    drawn = draw(Schema(tables=tables), None)
    assert drawn == draw(Schema(tables=tables), None)
    boxes = [bounds(box) for box in groups(fromstring(drawn), "table")]
    assert len(boxes) == 70
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
