import time

import pymysql
import pytest

from relarium.sql.connect import connect, query
from tests.stack import Site, shop_dump

ENDLESS = "SELECT SUM(a.id + e.id) FROM orders a, orders b, orders c, orders d, orders e, orders f"


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("strict") / "home")
    with site.up("--no-starter", "--no-learner", env={"RELARIUM_GUEST_QUERY_SECONDS": "1"}):
        site.add("shop", shop_dump())
        yield site
    site.erase()


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS,
        "SELECT BENCHMARK(1e15, MD5('x')) FROM orders",
        "BEGIN NOT ATOMIC DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;"
        " LOOP DO (SELECT COUNT(*) FROM orders); END LOOP; END",
    ],
)
def test_a_runaway_query_is_ended_though_it_lifts_its_limit(strict, sql):
    session = connect(strict.guest_url("shop"))
    session._read_timeout = 30
    query(session, "SET max_statement_time = 0")
    with pytest.raises(pymysql.OperationalError, match="interrupted"):
        query(session, sql)


def test_a_query_that_is_still_sending_rows_is_spared(strict):
    with (
        connect(strict.guest_url("shop")) as session,
        session.cursor(pymysql.cursors.SSCursor) as rows,
    ):
        rows.execute("SELECT REPEAT('x', 2000) FROM orders a, orders b")
        count = 0
        while batch := rows.fetchmany(1000):
            count += len(batch)
            time.sleep(0.15)
    assert count == 180 * 180


def test_many_short_queries_are_spared(strict):
    with connect(strict.guest_url("shop")) as session:
        assert [query(session, "SELECT SLEEP(0.4)") for _ in range(8)] == [[(0,)]] * 8
