import html
import random
import re
from base64 import b64decode

import httpx
import pytest

from relarium.sql.connect import quote
from tests.odd import ODD_TABLE
from tests.stack import wait_until
from tests.webapp.live import CHOICES, NAME, ROWS, SLASHED, page_path, publish_live, rows_path

COLUMNS = [definition.split()[0] for definition in CHOICES]


@pytest.fixture(scope="module")
def client(site):
    publish_live(site)
    with httpx.Client(base_url=site.url, timeout=60) as client:
        yield client


def read(client, table, **params):
    answer = client.get(rows_path(table), params=params)
    assert answer.status_code == 200, answer.text
    return answer.json()


def walk(client, table, backwards, sizes, **params):
    rows, place = [], {"last": 1} if backwards else {}
    for _ in range(ROWS + 1):
        page = read(client, table, size=sizes(), **params, **place)
        rows = page["rows"] + rows if backwards else rows + page["rows"]
        if (cursor := page["previous" if backwards else "next"]) is None:
            return rows
        place = {"before" if backwards else "after": cursor}
    pytest.fail("the pages never end")


def links(page):
    body = page.text.partition("<tbody>")[2].partition("</tbody>")[0]
    return [(label, html.unescape(to)) for to, label in re.findall('href="(.*?)">(.*?)</a>', body)]


@pytest.mark.parametrize("table", ["keyed", "keyless"])
@pytest.mark.parametrize("sort", ["", *COLUMNS])
def test_paging_in_any_order_visits_each_row_once(client, table, sort):
    generator = random.Random(table + sort)
    for filters in ({}, {"column": "size", "op": "ne", "value": "huge"}):
        stored = read(client, table, **filters)["rows"]
        assert len(stored) == ROWS or (filters and 5 < len(stored) < ROWS)
        for desc in (0, 1):
            order = {"sort": sort, "desc": desc, **filters}
            whole = read(client, table, **order)["rows"]
            assert sorted(map(repr, whole)) == sorted(map(repr, stored))
            for backwards in (False, True):
                paged = walk(client, table, backwards, lambda: generator.randint(1, 6), **order)
                assert paged == whole


@pytest.mark.parametrize("table", ["keyed", "keyless"])
def test_a_sort_is_by_value_with_null_least_and_previous_undoes_next(client, table):
    first = read(client, table, sort="big", desc=1, size=9)
    second = read(client, table, sort="big", desc=1, after=first["next"])
    values = [row[first["columns"].index("big")] for row in first["rows"] + second["rows"]]
    assert values == sorted(values, key=lambda value: -1 if value is None else value)[::-1]
    assert read(client, table, sort="big", desc=1, size=9, before=second["previous"]) == first


def test_values_are_exact(client):
    page = read(client, ODD_TABLE)
    one, two, three = (dict(zip(page["columns"], row, strict=True)) for row in page["rows"])
    assert (one["2B"], one["^x$"], one["bits"]) == (
        2**64 - 1,
        "123456789012345678.123456789012",
        257,
    )
    assert (one["span"], one["shape"], one["příliš"]) == (
        "-838:59:58.500",
        "POINT(1 2)",
        "žluťoučký",
    )
    assert b64decode(one["raw"]["base64"]) == b"\x00\xff'"
    assert (two["day"], three["day"], three["raw"]) == ("0000-00-00", "2021-02-30", None)
    shown = client.get(page_path(ODD_TABLE)).text
    for text in (str(2**64 - 1), "0x00FF27", "POINT(1 2)", "0000-00-00", "-838:59:58.500", "␀"):
        assert text in shown


def test_the_console_gives_the_same_values(client):
    def answer(selected):
        sql = f"SELECT {selected} FROM {quote(ODD_TABLE)}"
        return client.post(f"/api/v1/datasets/{NAME}/query", json={"sql": sql}).json()["rows"]

    assert answer("*") == read(client, ODD_TABLE)["rows"]
    assert answer("MAX(bits)") == [[257]]


@pytest.mark.parametrize(
    ("table", "filters", "ids"),
    [
        (SLASHED, [("id", "gt", "1"), ("id", "lt", "3")], [2]),
        (SLASHED, [("id", "ge", "2"), ("born", "le", "2020-01-01")], [2]),
        (SLASHED, [("n", "ne", "2")], [3]),
        (SLASHED, [("n", "null", "")], [3]),
        (SLASHED, [("n", "notnull", ""), ("", "eq", "")], [1, 2]),
        (SLASHED, [("born", "null", "")], []),
        (SLASHED, [("born", "eq", "0000-00-00")], [1]),
        (SLASHED, [("<i>&", "contains", "%")], [3]),
        (SLASHED, [("<i>&", "contains", "SCRIPT")], [1]),
        (SLASHED, [("<i>&", "eq", "\\' OR 1 -- ")], []),
        (ODD_TABLE, [("2B", "eq", str(2**64 - 2))], []),
        (ODD_TABLE, [("f", "eq", "0.123457"), ("raw", "eq", "0x00FF27")], [1]),
        (ODD_TABLE, [("shape", "eq", "POINT(1 2)"), ("bits", "eq", "257")], [1]),
        (ODD_TABLE, [("span", "lt", "-100:00:00"), ("příliš", "contains", "ŤOU")], [1]),
    ],
)
def test_filters(client, table, filters, ids):
    columns, operators, values = map(list, zip(*filters, strict=True))
    page = read(client, table, column=columns, op=operators, value=values)
    assert [row[0] for row in page["rows"]] == ids


@pytest.mark.parametrize(
    ("query", "status", "says"),
    [
        ("size=0", 422, "size"),
        ("sort=wrod", 404, "Did you mean 'word'"),
        ("after=x79_1 OR 1", 422, "cursor"),
        ("after=1", 422, "cursor"),
        ("after=x79_1&last=1", 422, "only one"),
        ("column=n&op=eq&value=1 OR 1", 422, "needs a number"),
        ("column=n&op=like&value=1", 422, "op"),
        ("column=n", 422, "each filter"),
    ],
)
def test_bad_parameters_get_one_line(client, query, status, says):
    answer = client.get(f"{rows_path('keyed')}?{query}")
    assert (answer.status_code, says in answer.json()["detail"]) == (status, True)
    shown = client.get(f"{page_path('keyed')}?{query}")
    assert shown.status_code in (404, 422)
    assert says in html.unescape(shown.text)


def test_a_page_of_huge_cells_is_bounded_and_skips_nothing(client):
    first = read(client, "heavy")
    assert first["cut_cells"] == [[0, 1]]
    assert len(first["rows"]) < 4
    rows = walk(client, "heavy", False, lambda: 4)
    assert [row[0] for row in rows] == [1, 2, 3, 4]
    assert b64decode(rows[3][1]["base64"]) == b"d" * 3_000_000
    shown = client.get(page_path("heavy"))
    assert "… 9,000,000 B" in shown.text
    assert len(shown.content) < 20_000


def test_names_and_cells_stay_text_and_long_ones_are_cut(client):
    shown = client.get(page_path(SLASHED)).text
    assert "&lt;script&gt;alert(1)" in shown
    assert "x" * 200 + "…" in shown
    assert not any(text in shown for text in ("<script>alert", "out <b>", "<i>&<", "x" * 201))


def test_a_composite_key_leads_both_ways(client):
    upward = links(client.get(page_path(SLASHED)))
    assert [label for label, _ in upward] == ["Y", "2", "Y", "2"]
    ((label, downward),) = links(client.get(upward[0][1]))
    assert html.unescape(label) == SLASHED
    assert links(client.get(downward)) == upward
    assert "2 rows" in client.get(downward).text


def test_empty_and_unknown_tables(client):
    assert read(client, "nothing", last=1)["rows"] == []
    assert "No rows" in client.get(page_path("nothing")).text
    assert client.get(page_path("keyd")).status_code == 404
    assert client.get("/api/v1/datasets/mysql/tables/user/rows").status_code == 404


def test_the_last_page_reads_no_more_rows_than_the_first(site, client):
    def rows_read(**params):
        counted = "SELECT SUM(rows_read) FROM information_schema.table_statistics"
        site.admin_sql("FLUSH TABLE_STATISTICS")
        page = read(client, "keyed", size=2, **params)
        # The server counts when it closes the table, which may be after it has answered.
        return page, wait_until(
            lambda: site.admin_sql(f"{counted} WHERE table_schema = %s", NAME)[0][0]
        )

    site.admin_sql("SET GLOBAL userstat = 1")
    (_, first), (page, last) = rows_read(), rows_read(last=1)
    _, near_the_end = rows_read(after=page["previous"])
    site.admin_sql("SET GLOBAL userstat = 0")
    assert near_the_end <= last == first == 3
