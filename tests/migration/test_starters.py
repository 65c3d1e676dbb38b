import pytest

from relarium.schema import Kind, Schema
from tests.stack import Site


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("starters") / "home")
    with site.up("--no-learner"):
        yield site
    site.erase()


def test_a_new_site_serves_three_starters_with_keys_credit_and_a_task(started):
    datasets = started.api("datasets").json()
    assert sorted(dataset["name"] for dataset in datasets) == [
        "starter_flights",
        "starter_lahman",
        "starter_tpch",
    ]
    for dataset in datasets:
        assert dataset["credit"] and dataset["licence"]
        assert dataset["tasks"][0] == "main"
        tables = Schema(**started.api(f"datasets/{dataset['name']}/schema").json()).tables
        parents = {key.parent for table in tables for key in table.foreign_keys}
        assert all(table.foreign_keys or table.name in parents for table in tables)


def test_flights_are_typed_and_whole(started):
    flights = Schema(**started.api("datasets/starter_flights/schema").json()).table("flights")
    assert flights.rows == 336_776
    assert flights.column("time_hour").kind is Kind.DATETIME
    assert flights.column("arr_delay").kind is Kind.INTEGER
    assert started.guest_sql(
        "SELECT COUNT(tailnum) FROM starter_flights.flights"
        " WHERE tailnum NOT IN (SELECT tailnum FROM starter_flights.planes)"
    ) == [(50_094,)]


def test_a_second_start_publishes_nothing(started):
    assert started.run("migrate", "--starters").stdout == ""
