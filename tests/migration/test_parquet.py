"""Folders of files, loaded into MariaDB."""

import tempfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import polars as pl
import pytest

from relarium.errors import RelariumError
from relarium.sql.connect import connect, drop_database, query, quote
from relarium.sql.reflect import reflect
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop
from relarium_migration.tabular.folder import Folder

NO_KEYS = {"primary_key": [], "foreign_keys": []}


def loaded(site, source, **tables):
    """What a source leaves in a database of its own."""
    name, notes = f"files{uuid4().hex}", Notes()
    url = site.admin_url(name)
    site.admin_sql(f"CREATE DATABASE {name}")
    with connect(url) as session, tempfile.TemporaryDirectory() as scratch:
        try:
            inferred = source.load(Workshop(url, Path(scratch), SchemaFile(tables=tables), notes))
            schema = reflect(url)
            described = query(
                session,
                "SELECT CONCAT(table_name, '.', column_name), column_type"
                " FROM information_schema.columns WHERE table_schema = DATABASE()",
            )
            rows = {t: query(session, f"SELECT * FROM {quote(t)}") for t in schema.table_names}
        finally:
            drop_database(session, name)
    return SimpleNamespace(
        inferred=inferred,
        rows=rows,
        types=dict(described),
        primary={table.name: table.primary_key for table in schema.tables},
        foreign={
            (table.name, key.columns, key.parent, key.parent_columns)
            for table in schema.tables
            for key in table.foreign_keys
        },
        notes="\n".join(notes.lines()),
    )


def folder_of(path, **tables):
    for name, columns in tables.items():
        pl.DataFrame(columns).write_parquet(path / f"{name}.parquet")
    return Folder(path)


def refers(columns, parent, parent_columns=()):
    return {"columns": columns, "parent": parent, "parent_columns": parent_columns}


def test_a_folder_gets_inferred_keys_and_passes_over_what_is_no_table(site, tmp_path):
    people = "".join(f"{n};name {n % 3}\n" for n in range(1, 21))
    (tmp_path / "customers.csv").write_text("id;name\n" + people)
    for name in (".hidden.csv", "~$customers.csv", "__MACOSX/a.csv", "readme.txt", "schema.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"\xff")
    orders = {"id": range(101, 141), "customer_id": [n % 20 + 1 for n in range(40)]}
    source = folder_of(tmp_path, orders=orders)
    found = loaded(site, source, orders={"primary_key": ["id"]})
    assert found.primary == {"customers": ("id",), "orders": ("id",)}
    assert found.foreign == {("orders", ("customer_id",), "customers", ("id",))}
    assert found.inferred.table("orders").primary_key is None
    assert found.inferred.table("customers").primary_key == ("id",)
    assert found.notes == "Files left out: readme.txt"
    before = source.digest()
    (tmp_path / "customers.csv").write_text("id;name\n")
    assert source.digest() != before


def test_every_kind_of_value_arrives(site, tmp_path):
    moment = datetime(2024, 1, 2, 3, 4, 5, 6)
    columns = {
        "*": ["a'\\\n\0😀 ", None],
        "^x$": pl.Series([2**64 - 1, 0], dtype=pl.UInt64),
        "a.b": [0.1 + 0.2, float("inf")],
        "flag": [True, False],
        "raw": [b"\xff\0", b""],
        "exact": [Decimal("1.50"), None],
        "clock": [time(1, 2, 3, 4), None],
        "moment": pl.Series([moment, None]).dt.replace_time_zone("Europe/Prague"),
        "span": [timedelta(seconds=1.5), None],
        "long ": ["x" * 100_000, ""],
    }
    found = loaded(site, folder_of(tmp_path, t=columns), t=NO_KEYS)
    assert found.rows["t"] == [
        ("a'\\\n\0😀 ", 2**64 - 1, 0.1 + 0.2, 1, b"\xff\0", Decimal("1.50"),
         timedelta(seconds=3723, microseconds=4), moment.replace(hour=2), 1.5, "x" * 100_000),
        (None, 0, None, 0, b"", None, None, None, None, ""),
    ]  # fmt: skip
    assert "infinities, stored as NULL: t.a.b (1)" in found.notes
    assert "'long ' to t.long" in found.notes


def test_declared_files_and_types(site, tmp_path):
    point = bytes.fromhex("000000000101000000000000000000f03f0000000000000040")
    huge = "1" * 45 + ".25"
    declared = {
        "e": ("enum('a','it''s') collate latin1_swedish_ci", ["it's", ""]),
        "shape": ("point", [point, None]),
        "bits": ("bit(9)", [257, 0]),
        "span": ("time(3)", ["-838:59:58.500", None]),
        "y": ("year", [1999, 0]),
        "huge": ("decimal(50,2)", [huge, None]),
        "day": ("date", [date(2020, 2, 29), None]),
    }
    source = folder_of(tmp_path, data={name: values for name, (_, values) in declared.items()})
    entry = {
        "file": "data.parquet",
        "types": {name: kind for name, (kind, _) in declared.items()},
        "primary_key": ["day"],
        "foreign_keys": [refers(["y"], "gone", ["y"])],
    }
    found = loaded(site, source, **{"a/b": entry})
    span = -timedelta(hours=838, minutes=59, seconds=58.5)
    assert found.rows["a/b"] == [
        ("it's", point, b"\1\1", span, 1999, Decimal(huge), date(2020, 2, 29)),
        ("", None, b"\0\0", None, 0, None, None),
    ]
    assert found.foreign == {("a/b", ("y",), "gone", ("y",))}
    assert "the primary key of a/b (it holds NULL)" in found.notes


def test_the_two_sides_of_a_key_agree_without_loss(site, tmp_path):
    source = folder_of(
        tmp_path,
        p={"id": [1, 2], "code": ["007", "7"], "group": [5, 5], "text": ["x" * 900, "y"]},
        c={"a": [1.0, 9.0], "b": [7, None], "g": ["5", "5"], "none": [None, None], "t": ["y", "y"]},
    )
    keys = [
        refers(["a"], "p"),
        refers(["none"], "p"),
        refers(["b"], "p", ["code"]),
        refers(["g", "a"], "p", ["group", "id"]),
        refers(["t"], "p", ["text"]),
    ]
    found = loaded(
        site, source, p=NO_KEYS | {"primary_key": ["id"]}, c=NO_KEYS | {"foreign_keys": keys}
    )
    assert found.rows["c"] == [(1, "7", 5, None, "y"), (9, None, 5, None, "y")]
    assert [row[1] for row in found.rows["p"]] == ["007", "7"]
    assert {key[1] for key in found.foreign} == {("a",), ("none",), ("b",), ("g", "a")}
    assert "Keys left out: c(t) → p(text)" in found.notes


@pytest.mark.parametrize(("count", "length", "in_innodb"), [(250, 200, True), (400, 30, False)])
def test_a_wide_table_fits(site, tmp_path, count, length, in_innodb):
    columns = {f"c{n}": ["x" * length] for n in range(count)}
    found = loaded(site, folder_of(tmp_path, t=columns), t=NO_KEYS)
    assert found.rows["t"] == [("x" * length,) * count]
    assert ("too wide" not in found.notes) == in_innodb


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"ordrs": {}}, "Did you mean 'orders'"),
        ({"orders": {"primary_key": ["idd"]}}, "Did you mean 'id'"),
        ({"orders": {"foreign_keys": [refers(["id"], "order", ["id"])]}}, "no table named 'order'"),
        ({"orders": NO_KEYS | {"foreign_keys": [refers(["id"], "orders")]}}, "parent_columns"),
        ({"orders": {"primary_key": ["note"]}}, "table orders: Duplicate entry 'long'"),
        ({"orders": {"types": {"note": "char(2)"}}}, "table orders: .*'note'"),
        ({"orders": {"types": {"price": "int"}}}, "orders.price holds 1.5"),
        ({"orders": {"types": {"note": "wordy"}}}, "table orders cannot be defined"),
        ({"orders": {"file": "../orders.csv"}}, "outside the folder"),
        ({"orders": {"file": "absent.csv"}}, "is not in"),
    ],
)
def test_a_mistake_in_the_schema_file_is_named(site, tmp_path, tables, words):
    (tmp_path / "orders.csv").write_text("id,note,price\n1,long,1.5\n2,long,2\n")
    with pytest.raises(RelariumError, match=words):
        loaded(site, Folder(tmp_path), **tables)


def test_a_damaged_file_is_named(site, tmp_path):
    (tmp_path / "t.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(RelariumError, match=r"t\.parquet cannot be read as Parquet"):
        loaded(site, Folder(tmp_path / "t.parquet"))
