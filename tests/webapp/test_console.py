import csv
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from relarium.catalogue.accounts import GUEST, READER
from relarium_webapp.sql.pool import PLACES
from tests.stack import Site, shop_dump, wait_until

QUERY = "/api/v1/datasets/shop/query"
ROWS = "/api/v1/datasets/shop/tables/orders/rows"
LIMITS = {"RELARIUM_QUERY_SECONDS": "2", "RELARIUM_QUERY_ROWS": "50", "RELARIUM_QUERY_MB": "1"}
WORKING = "SELECT id FROM information_schema.processlist WHERE user = %s AND command != 'Sleep'"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("strict") / "home")
    with site.up("--no-starter", "--no-learner", env=LIMITS):
        site.add("shop", shop_dump())
        yield site
    site.erase()


@pytest.fixture(scope="module")
def client(strict):
    with httpx.Client(base_url=strict.url, timeout=60) as client:
        yield client


def ask(client, sql, **params):
    return client.post(QUERY, json={"sql": sql}, params=params)


def test_a_query_by_post_by_link_and_on_the_page(client):
    sql = "-- all\n/* of them */ (select count(*) AS `<n>`, 1.50, x'00ff', '5%' FROM orders);"
    answer = ask(client, sql).json()
    assert answer["rows"] == [[180, "1.50", {"base64": "AP8="}, "5%"]]
    assert (answer["columns"][0], answer["cut"]) == ("<n>", None)
    assert client.get(QUERY, params={"sql": sql}).json() == answer
    page = client.get("/dataset/shop/query", params={"sql": sql}).text
    assert ">180<" in page
    assert "0x00FF" in page
    assert "<n>" not in page


@pytest.mark.parametrize(
    "text",
    [
        "POLYGON((0 0,4 0,4 4.5,0 0),(1 1,2 1,2 2,1 1))",
        "MULTIPOINT(1 2,3 4)",
        "MULTIPOLYGON(((0 0,1 0,1 1,0 0)))",
        "GEOMETRYCOLLECTION(POINT(1 2),MULTILINESTRING((0 0,1 1)))",
        "GEOMETRYCOLLECTION EMPTY",
    ],
)
def test_geometry_is_well_known_text(client, text):
    assert ask(client, f"SELECT ST_GeomFromText('{text}')").json()["rows"] == [[text]]


@pytest.mark.parametrize(
    ("sql", "says"),
    [
        ("SELECT\nFROM\nWHERE", "error 1064"),
        ("SELECT 1; SELECT 2", "error 1064"),
        ("SELECT * FROM mysql.user", "denied"),
        ("SELECT * FROM relarium.tokens", "denied"),
        ("SELECT 1 INTO OUTFILE 'x'", "denied"),
        ("SELECT _utf8mb4 x'eda080'", "UTF-8"),
        ("", "begins with"),
        ("DELETE FROM orders", "begins with"),
        ("USE meta", "begins with"),
        ("KILL 0", "begins with"),
        ("/*!KILL*/ /*M! 0 */ -- \nSELECT", "begins with"),
        ("/* a */ DO 1 /* b */ SELECT", "begins with"),
        ("SET STATEMENT max_statement_time = 0 FOR SELECT 1", "begins with"),
        ("BEGIN NOT ATOMIC SELECT 1; END", "begins with"),
        ("PREPARE s FROM 'SELECT 1'", "begins with"),
        pytest.param("SELECT " + "1" * 20_000, "20,000 characters", id="long"),
    ],
)
def test_a_refusal_is_one_line(client, sql, says):
    answer = ask(client, sql)
    assert answer.status_code == 422
    assert says in answer.json()["detail"]
    assert ask(client, "SELECT 7").json()["rows"] == [[7]]


def test_bad_bodies(client):
    for body in (b"", b"[]", b'{"sql": 1}', b'{"sql": "SELECT \\ud800"}'):
        assert client.post(QUERY, content=body).status_code == 422
    assert client.post(QUERY, content=b" " * 400_000).status_code == 413
    assert client.get("/api/v1/datasets/mysql/query?sql=SELECT 1").status_code == 404


def test_no_state_passes_to_the_next_visitor(client):
    leave = "SELECT CONNECTION_ID(), @x := 5, GET_LOCK('mine', 0), LAST_INSERT_ID(9)"
    look = "SELECT CONNECTION_ID(), @x, IS_USED_LOCK('mine'), LAST_INSERT_ID(), DATABASE(), '😀'"
    ((connection, *_),) = ask(client, leave).json()["rows"]
    assert ask(client, look).json()["rows"] == [[connection, None, None, 0, "shop", "😀"]]
    assert ask(client, "SELECT FOUND_ROWS()").json()["rows"] == [[0]]
    failing = "SELECT id, @x := 5, GET_LOCK('mine', 0), EXP(id * 300) FROM orders ORDER BY id"
    assert ask(client, failing).status_code == 422
    assert ask(client, look).json()["rows"] == [[connection, None, None, 0, "shop", "😀"]]


@pytest.mark.parametrize(
    ("sql", "count", "cut"),
    [
        ("SELECT id FROM orders LIMIT 50", 50, None),
        ("SELECT id FROM orders", 50, "rows"),
        ("SELECT seq FROM seq_1_to_9000000000 LIMIT 9000000000", 50, "rows"),
        ("SELECT REPEAT('x', 300000) FROM orders", 3, "bytes"),
        ("SELECT REPEAT('x', 50000000)", 0, "bytes"),
        ("SELECT REPEAT('\\0', 300000)", 0, "bytes"),
    ],
)
def test_rows_and_bytes_are_limited(strict, client, sql, count, cut):
    answer = ask(client, sql)
    assert (len(answer.json()["rows"]), answer.json()["cut"]) == (count, cut)
    assert answer.headers.get("Relarium-Cut") == cut
    assert len(answer.content) <= 1_000_000
    wait_until(lambda: not strict.admin_sql(WORKING, READER))


def test_csv_defuses_formulas_and_says_when_it_is_cut(client):
    answer = ask(client, "SELECT '=1+1' AS `@a`, -0.5 AS b, NULL AS c FROM orders", format="csv")
    header, *lines = csv.reader(answer.text.splitlines())
    assert (header, lines) == (["'@a", "b", "c"], [["'=1+1", "-0.5", ""]] * 50)
    assert "query-cut.csv" in answer.headers["Content-Disposition"]
    assert "Cut:" in client.get("/dataset/shop/query?sql=SELECT * FROM orders").text


def test_runaway_queries_are_killed_and_pages_go_on(strict, client):
    runaways = ["SELECT SLEEP(900)", "SELECT BENCHMARK(1e12, MD5('x'))"] * 8
    with ThreadPoolExecutor(len(runaways)) as visitors:
        asked = [visitors.submit(ask, client, sql) for sql in runaways]
        wait_until(lambda: len(strict.admin_sql(WORKING, READER)) == PLACES)
        for path in ("/dataset/shop", "/dataset/shop/table/orders", f"{ROWS}?sort=amount"):
            assert client.get(path).status_code == 200
        answers = [future.result() for future in asked]
    assert {answer.status_code for answer in answers} == {422, 429}
    for answer in answers:
        assert "limit of 2 s" in answer.text or answer.headers["Retry-After"] == "2"
    assert strict.admin_sql("SHOW GLOBAL STATUS LIKE 'Com_kill'")[0][1] != "0"
    wait_until(lambda: not strict.admin_sql(WORKING, READER))
    assert ask(client, "SELECT 7").json()["rows"] == [[7]]


def test_the_reader_has_a_guests_rights_and_is_out_of_a_guests_reach(strict, client):
    def rights(user):
        grants = [grant for (grant,) in strict.admin_sql(f"SHOW GRANTS FOR {user}")]
        return sorted(grant.partition(" TO ")[0] for grant in grants)

    assert rights(READER) == rights(GUEST)
    ((connection,),) = ask(client, "SELECT CONNECTION_ID()").json()["rows"]
    with pytest.raises(Exception, match="not owner"):
        strict.guest_sql(f"KILL {connection}")


def test_it_reconnects_and_outlives_an_outage(strict, client):
    def statuses():
        return ask(client, "SELECT 1").status_code, client.get(ROWS).status_code

    assert statuses() == (200, 200)
    strict.admin_sql(f"KILL USER {READER}")
    assert statuses() == (200, 200)
    strict.admin_sql(f"ALTER USER {READER} ACCOUNT LOCK")
    strict.admin_sql(f"KILL USER {READER}")
    assert [statuses() for _ in range(PLACES + 1)] == [(503, 503)] * (PLACES + 1)
    strict.admin_sql(f"ALTER USER {READER} ACCOUNT UNLOCK")
    assert statuses() == (200, 200)
