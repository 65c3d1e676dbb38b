"""`relarium schema`, and `--schema`."""

import json

import pytest

from relarium.errors import RelariumError
from relarium_learner.data.detection import detect
from relarium_learner.detected import detected_schema
from relarium_learner.sources import Origin, open_source
from tests.learner.shops import shop_sql, sqlite_file

TO_CUSTOMERS = {"foreign_keys": [{"columns": ["customer"], "parent": "customers"}]}


@pytest.fixture
def inputs(tmp_path):
    def under(content, keys=True, **origin):
        (db := tmp_path / "shop.sqlite").unlink(missing_ok=True)
        sqlite_file(db, shop_sql(keys))
        path = None if content is None else tmp_path / "schema.json"
        if path:
            is_raw = isinstance(content, bytes)
            path.write_bytes(content if is_raw else json.dumps({"tables": content}).encode())
        origin = Origin(db=str(db), target="customers.tier", schema=path, **origin)
        return open_source(origin, print).problem().read_database()

    return under


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_unedited_file_changes_nothing(inputs, tmp_path, encoding):
    plain = inputs(None)
    text = detected_schema(Origin(db=str(tmp_path / "shop.sqlite"), target="customers.tier"), print)
    assert "tier" not in text
    read = inputs(text.replace("\n", "\r\n").encode(encoding))
    assert (read.schema, detect(read)) == (plain.schema, detect(plain))


def test_a_file_changes_a_meaning_and_adds_keys(inputs, tmp_path):
    inputs(None, keys=False)
    tables = json.loads(detected_schema(Origin(db=str(tmp_path / "shop.sqlite")), print))["tables"]
    assert tables["orders"]["columns"]["customer"] == "numerical"
    tables["orders"] |= TO_CUSTOMERS
    tables["accounts"]["primary_key"] = ["customer"]
    tables["customers"]["columns"]["city"] = "omitted"
    database = inputs(tables, keys=False)
    assert database.schema.table("orders").foreign_keys[0].parent_columns == ("id",)
    assert database.schema.table("accounts").primary_key == ("customer",)
    meanings = detect(database)
    assert (meanings["customers"]["city"], meanings["orders"]["customer"]) == ("omitted", "key")


@pytest.mark.parametrize(
    ("accounts", "keys"),
    [
        ({"columns": {"plan": "categorical"}}, True),
        ({"foreign_keys": []}, True),
        (TO_CUSTOMERS, False),
        (
            {
                "foreign_keys": [
                    {"columns": ["plan"], "parent": "customers", "parent_columns": ["tier"]}
                ]
            },
            False,
        ),
    ],
)
def test_no_edit_shows_a_label(inputs, accounts, keys):
    database = inputs({"accounts": accounts, "customers": {"columns": {"tier": "text"}}}, keys)
    assert "plan" not in database.frames["accounts"].columns
    assert "tier" not in database.frames["customers"].columns


def test_a_file_chooses_a_tables_time(inputs):
    assert inputs(None, time="joined").timeline.rows["orders"].min() > 0
    undated = inputs({"orders": {"time": ""}}, time="joined").timeline.rows
    assert set(undated["orders"]) == set(undated["customers"])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"order": {}}, "at tables.order: .*Did you mean 'orders'"),
        ({"orders": {"colums": {}}}, "at tables.orders.colums"),
        ({"orders": {"columns": {"amont": "key"}}}, "columns.amont: .*'amount'"),
        ({"orders": {"columns": {"amount": "number"}}}, "columns.amount: .*'numerical'"),
        ({"customers": {"columns": {"id": "numerical"}}}, "columns.id: A key cannot"),
        ({"customers": {"columns": {"city": "numerical"}}}, "columns.city: It holds text"),
        ({"customers": {"primary_key": ["city"]}}, "only add a missing one"),
        ({"accounts": {"primary_key": ["plan"]}}, "repeats"),
        ({"orders": {"foreign_keys": [{"columns": ["id"], "parent": "x"}]}}, "foreign_keys.0"),
        (b'{"tables": {},}', "line 1"),
        (b'{"tables": {"orders": {}, "orders": {}}}', "twice"),
        (b"[]", "at the top"),
    ],
)
def test_a_mistake_names_its_place(inputs, content, said):
    with pytest.raises(RelariumError, match=said):
        inputs(content)
