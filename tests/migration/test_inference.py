import random
from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest

from relarium_migration.inference import infer_keys, profile
from relarium_migration.schema_file import SchemaFile


def infer(tables, **declared):
    frames = {name: pl.LazyFrame(columns) for name, columns in tables.items()}
    return infer_keys(frames, SchemaFile.model_validate({"tables": declared}))


def links(proposals):
    return {
        f"{table}.{'+'.join(key.columns)} > {key.parent}.{'+'.join(key.parent_columns)}"
        for table, entry in proposals.tables.items()
        for key in entry.foreign_keys or ()
    }


def ids(count, start=1):
    return list(range(start, start + count))


def codes(count, prefix="C"):
    return [f"{prefix}{i:03}" for i in ids(count)]


def draw(values, count=120, seed=0):
    return random.Random(seed).choices(values, k=count)


def shop():
    return {
        "customers": {"id": ids(30), "age": draw(ids(20), 30), "orders": draw(ids(9), 30)},
        "products": {"id": ids(50), "name": codes(50)},
        "orders": {
            "id": ids(120),
            "customer_id": draw(ids(30)),
            "product_id": draw(ids(50), seed=1),
            "quantity": draw(ids(30), seed=2),
            "product_count": draw(ids(50), seed=3),
            "is_customer": draw([0, 1]),
            "status": draw(ids(4)),
            "warehouse_id": draw(ids(3)),
        },
    }


def test_small_numbers_are_no_references_without_a_name():
    found = infer(shop())
    assert links(found) == {"orders.customer_id > customers.id", "orders.product_id > products.id"}
    assert {entry.primary_key for entry in found.tables.values()} == {("id",)}


@pytest.mark.parametrize(
    ("parent", "key", "column"),
    [
        ("Categories", "ID", "CategoryID"),
        ("people", "id", "personId"),
        ("addresses", "id", "ship_to_address_id"),
        ("tbl_movies", "id", "movieid"),
        ("departments", "id", "dept_no"),
        ("teams", "teamID", "teamIDwinner"),
        ("atoms", "id", "atom2_id"),
        ("users", "id", "created_by"),
        ("staff", "emp_no", "EMP_NO"),
        ("zákazník", "id", "zákazník_id"),
    ],
)
def test_spellings_of_a_reference(parent, key, column):
    tables = {
        "decoy": {"id": ids(20)},
        parent: {key: ids(20)},
        "log": {"id": ids(120), column: draw(ids(20))},
    }
    assert links(infer(tables)) == {f"log.{column} > {parent}.{key}"}


def test_prefixed_columns_and_a_line_number():
    found = infer(
        {
            "customer": {"c_custkey": ids(9), "c_name": codes(9), "c_age": ids(9)},
            "orders": {"o_orderkey": ids(40), "o_custkey": draw(ids(9), 40), "o_tax": [0.5] * 40},
            "lineitem": {
                "l_orderkey": sorted(ids(40) * 3),
                "l_quantity": ids(120),
                "l_linenumber": [1, 2, 3] * 40,
            },
        }
    )
    assert links(found) == {
        "orders.o_custkey > customer.c_custkey",
        "lineitem.l_orderkey > orders.o_orderkey",
    }
    assert found.table("lineitem").primary_key == ("l_orderkey", "l_linenumber")


@pytest.mark.parametrize("spell", [str, float, Decimal])
def test_a_key_matches_however_it_is_stored(spell):
    sales = {"shop_id": [None, *map(spell, draw(ids(20)))]}
    assert links(infer({"shops": {"id": ids(20)}, "sales": sales})) == {"sales.shop_id > shops.id"}


@pytest.mark.parametrize(("orphans", "expected"), [(3, 1), (80, 0)])
def test_a_few_orphans_are_tolerated(orphans, expected):
    sales = {"shop_id": draw(ids(40)) + ids(orphans, start=900)}
    assert len(links(infer({"shops": {"id": ids(40)}, "sales": sales}))) == expected


def test_a_range_of_numbers_counts_only_where_it_fits_one_table():
    tables = {"countries": {"id": ids(20)}, "wars": {"id": ids(120), "nation_id": draw(ids(20))}}
    assert links(infer(tables)) == {"wars.nation_id > countries.id"}
    assert not links(infer(tables | {"weapons": {"id": ids(20)}}))


def test_distinctive_values_need_no_name():
    flights = {"origin": draw(codes(3)), "dest": draw(codes(26)), "tail": codes(120, "N")}
    assert links(infer({"airports": {"faa": codes(25)}, "flights": flights})) == {
        "flights.origin > airports.faa",
        "flights.dest > airports.faa",
    }


@pytest.mark.parametrize("column", ["reports_to", "parent_id", "manager_employee_id"])
def test_a_self_reference(column):
    employees = {"id": ids(30), column: [None, *draw(ids(6), 29)], "grade": draw(ids(6), 30)}
    assert links(infer({"employees": employees})) == {f"employees.{column} > employees.id"}


def test_one_to_one_tables_refer_to_their_hub():
    tables = {
        "adults": {"who": codes(20), "job": ["a"] * 20},
        "heights": {"who": codes(30), "cm": [1.5] * 30},
        "roll": {"who": codes(30)},
        "visits": {"day": draw(ids(3)), "who": draw(codes(30))},
    }
    assert links(infer(tables)) == {f"{t}.who > roll.who" for t in tables if t != "roll"}


def test_a_borrowed_key_refers_to_the_table_it_is_named_after():
    tables = {"bios": {"user_id": ids(20), "a": [1] * 20, "b": [1] * 20}, "users": {"id": ids(20)}}
    assert links(infer(tables)) == {"bios.user_id > users.id"}


def test_a_reference_to_a_composite_key():
    seasons = [(team, year) for team in codes(5) for year in ids(6, 2000)]
    played = draw(seasons)
    found = infer(
        {
            "seasons": {"team_id": [t for t, _ in seasons], "year": [y for _, y in seasons]},
            "goals": {
                "id": ids(120),
                "year": [y for _, y in played],
                "team_id": [t for t, _ in played],
            },
            "plans": {"id": ids(5), "team_id": codes(5), "year": [2030] * 5},
        }
    )
    assert found.table("seasons").primary_key == ("team_id", "year")
    assert links(found) == {"goals.team_id+year > seasons.team_id+year"}


@pytest.mark.parametrize(
    "columns",
    [
        {"price": ids(20)},
        {"altitude": [i * 37 for i in ids(20, 5)]},
        {"reading": [i / 7 for i in ids(20)]},
        {"born": [date(2000, 1, 1) + timedelta(i) for i in ids(20)]},
        {"remark": [f"it rained for {i} days" for i in ids(20)]},
        {"id": [None, *ids(19)]},
        {"id": [1, *ids(19)]},
        {"shop_id": [1, 2] * 10, "amount": ids(20)},
    ],
)
def test_what_only_happens_to_be_unique_is_no_primary_key(columns):
    assert infer({"things": columns}) == SchemaFile()


def test_declared_keys_are_built_on_and_never_proposed():
    tables = shop() | {"products": {"id": ids(50), "sku": ids(50)[::-1]}}
    found = infer(
        tables,
        products={"primary_key": ["sku"]},
        orders={"primary_key": []},
        customers={"foreign_keys": []},
    )
    assert "orders.product_id > products.sku" in links(found)
    assert found.table("orders").primary_key is found.table("products").primary_key is None
    assert not links(infer(tables, orders={"foreign_keys": []}))


def test_a_declared_reference_is_not_reversed():
    tables = {"a": {"who": codes(20)}, "b": {"who": codes(20)}}
    assert not links(infer(tables, b={"foreign_keys": [{"columns": ["who"], "parent": "a"}]}))
    assert not links(infer(tables, a={"foreign_keys": [{"columns": ["who"], "parent": "b"}]}))


def test_empty_tables_go_by_names():
    notes = pl.DataFrame(schema={"id": pl.Int64, "user_id": pl.Int64, "text": pl.String})
    found = infer({"users": {"id": ids(3)}, "notes": notes, "nothing": {}})
    assert links(found) == {"notes.user_id > users.id"}
    assert found.table("notes").primary_key == ("id",)
    assert infer({}) == SchemaFile()


def test_odd_names_and_types():
    odd = {
        "*": codes(8),
        "^x$": [[1]] * 8,
        "": [{"a": 1}] * 8,
        "index": [float("nan"), float("inf")] * 4,
        "0": [None] * 8,
        "huge": [1e300] * 8,
        "wide": pl.Series([2**64 - 1] * 8, dtype=pl.UInt64),
        "flag": [True] * 8,
        "kind": pl.Series(["a"] * 8, dtype=pl.Categorical),
    }
    blobs = [bytes([255, i]) for i in range(8)]
    uses = {"^.*$": draw(codes(8)), "file_id": draw(blobs)}
    found = infer({"odd": odd, "files": {"id": blobs}, "uses": uses})
    assert links(found) == {"uses.^.*$ > odd.*", "uses.file_id > files.id"}


def test_a_sample_never_vouches_for_a_primary_key(monkeypatch):
    monkeypatch.setattr(profile, "SAMPLE_ROWS", 500)
    broken = ids(5000)
    broken[100] = broken[101]
    tables = {
        "users": {"id": ids(5000)},
        "logins": {"id": broken, "user_id": draw(ids(5000), 5000)},
    }
    found = infer(tables)
    assert found.table("users").primary_key == ("id",)
    assert found.table("logins").primary_key != ("id",)
    assert links(found) == {"logins.user_id > users.id"}


def test_the_order_of_tables_and_rows_does_not_matter():
    turned = {name: pl.DataFrame(columns).reverse() for name, columns in reversed(shop().items())}
    assert infer(turned) == infer(shop())
