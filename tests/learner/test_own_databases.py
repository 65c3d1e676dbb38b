"""`--db` on real MariaDB, PostgreSQL and SQLite."""

from datetime import date, datetime
from decimal import Decimal

import polars as pl
import psycopg
import pytest
from polars.testing import assert_frame_equal

import relarium_learner as rl
from relarium.errors import RelariumError
from relarium.local.links import link
from relarium.sql.live import open_database
from relarium.sql.read import read_chunks, read_table
from relarium.stack.ports import LOOPBACK, free_port
from relarium.task import Task
from relarium_learner.options import Loading
from relarium_learner.sources import Origin, open_source
from tests.learner.shops import shop_sql, sqlite_file
from tests.odd import ODD_DUMP
from tests.postgres import postgres_server


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as address:

        def create(name, sql):
            with psycopg.connect(f"{address}/postgres", autocommit=True) as session:
                session.execute(f"CREATE DATABASE {name}")
            with psycopg.connect(f"{address}/{name}") as session:
                session.execute(sql)
            return f"{address}/{name}"

        yield create


@pytest.fixture(scope="module")
def shops(site, postgres, tmp_path_factory):
    site.add("own_shop", shop_sql(), "--target", "customers.tier", "--time", "joined")
    return {
        "mariadb": site.guest_url("own_shop").render_as_string(hide_password=False),
        "postgresql": postgres("shop", shop_sql()),
        "sqlite": sqlite_file(tmp_path_factory.mktemp("own") / "shop.sqlite", shop_sql()),
    }


def read_all(address):
    database = open_database(address)
    return database, {t.name: database.read(t, t.column_names) for t in database.schema.tables}


@pytest.mark.parametrize("system", ["mariadb", "postgresql", "sqlite"])
@pytest.mark.parametrize(("name", "time"), [("main", None), ("temporal", "joined")])
def test_the_task_is_the_one_that_publishing_makes(site, shops, system, name, time):
    published = Task(**site.api(f"datasets/own_shop/tasks/{name}").json())
    said = []
    source = open_source(Origin(db=shops[system], target="customers.tier", time=time), said.append)
    assert source.folds == site.api(f"datasets/own_shop/tasks/{name}/folds.csv").content
    same = {"hidden", "findings", "times", "classes", "key", "baseline"}
    assert source.task.model_dump(include=same) == published.model_dump(include=same)
    assert any("Hidden: accounts.plan" in line for line in said)


def test_a_model_from_one_system_predicts_alike_on_the_others(shops, tmp_path):
    run = rl.train(db=shops["postgresql"], target="customers.tier", steps=25, fold=0, save=tmp_path)
    assert run.metrics["accuracy"] > 0.9
    assert not any(b"hunter2" in file.read_bytes() for file in tmp_path.iterdir())
    first, *others = (rl.predict(tmp_path, db=address) for address in shops.values())
    assert first["id"].to_list() == list(range(90, 100))
    for other in others:
        assert_frame_equal(first, other, abs_tol=1e-4)


def test_tables_that_stay_out_of_memory_give_the_same_task(shops):
    origin = Origin(db=shops["mariadb"], target="customers.tier", time="joined")
    kept, streamed = (open_source(origin, print, way) for way in (Loading.MEMORY, Loading.ONLINE))
    assert (kept.task, kept.folds) == (streamed.task, streamed.folds)


def test_chunks_hold_every_type_as_the_bulk_reader_does(site):
    site.plain_restore("own_odd", ODD_DUMP.encode())
    database = open_database(site.admin_url("own_odd").render_as_string(hide_password=False))
    for table in database.schema.tables:
        whole = read_table(database.url, table)
        chunks = [whole.clear(), *read_chunks(database.url, table)]
        assert pl.concat(chunks).rows() == whole.rows()
    site.admin_sql("DROP DATABASE own_odd")


def test_postgresql_types_schemas_and_names(postgres):
    address = postgres(
        "odd",
        """
        CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE EXTENSION citext;
        CREATE DOMAIN price AS numeric(6,2);
        CREATE TABLE "People" (
          "Id" uuid PRIMARY KEY, id numeric, ok boolean, mood mood, ratio numeric, cost price,
          seen timestamptz, born date, wait interval, tags text[], doc jsonb, raw bytea,
          "a ""b"" {%s}" text, size real, mail citext UNIQUE, pad char(4)
        );
        CREATE TABLE sales.orders (
          n int PRIMARY KEY, who uuid REFERENCES "People", mail citext REFERENCES "People" (mail)
        ) PARTITION BY RANGE (n);
        CREATE TABLE sales.early PARTITION OF sales.orders DEFAULT;
        CREATE TABLE empty (x int); CREATE VIEW seen AS SELECT 1;
        INSERT INTO "People" VALUES
          ('00000000-0000-0000-0000-000000000001', 9007199254740993, true, 'glad', 0.5, 1.25,
           '2024-03-01 01:00:00.000001+02', '1999-12-31', '1 day 1 second', '{a,b}', '{"k": 1}',
           '\\x00ff', E'é,"\\r\\n', 0.5, 'Ann', 'ab'),
          ('00000000-0000-0000-0000-000000000002', NULL, NULL, NULL, 'NaN', 'NaN', 'infinity',
           '0044-03-15 BC', NULL, NULL, NULL, NULL, '', 'Infinity', NULL, NULL);
        INSERT INTO sales.orders VALUES (1, '00000000-0000-0000-0000-000000000001', 'ANN');
        ALTER DATABASE odd SET timezone = 'Asia/Tokyo'; ALTER DATABASE odd SET datestyle = 'German';
        """,
    )
    database, frames = read_all(address.replace("postgresql:", "postgres:"))
    assert list(frames) == ["People", "empty", "sales.orders"]
    full, odd = (row[1:] for row in frames["People"].rows())
    assert full == (
        *(9007199254740993, 1, "glad", 0.5, Decimal("1.25"), datetime(2024, 2, 29, 23, 0, 0, 1)),
        *(date(1999, 12, 31), 86401.0, "a,b", '{"k": 1}', b"\0\xff", 'é,"\r\n', 0.5, "Ann", "ab"),
    )
    assert odd == (*[None] * 11, "", *[None] * 3)
    assert database.read(database.schema.table("People"), ["ok"])["ok"].to_list() == [1, None]
    keys = database.schema.table("sales.orders").foreign_keys
    assert [key.parent_columns for key in keys] == [("mail",), ("Id",)]
    for key in keys:
        joined = link(database.schema, frames, "sales.orders", key)
        assert joined.children[0] == joined.parents[0] != 0


def test_postgresql_shows_only_what_the_account_may_read(postgres):
    grants = """CREATE USER reader PASSWORD 'x'; GRANT SELECT ON customers TO reader;
        GRANT SELECT (customer, amount) ON orders TO reader"""
    address = postgres("granted", shop_sql() + grants).replace("owner:hunter2", "reader:x")
    database, frames = read_all(address)
    assert {name: rows.width for name, rows in frames.items()} == {"customers": 4, "orders": 2}
    assert len(database.schema.table("orders").foreign_keys) == 1


def test_sqlite_values_decide_the_types(tmp_path):
    path = tmp_path / "a b?.db"
    sqlite_file(
        path,
        """CREATE TABLE Teams (code text COLLATE NOCASE PRIMARY KEY);
        CREATE TABLE t (team REFERENCES TEAMS, n int, x, day text, at datetime, mixed, local date);
        INSERT INTO Teams VALUES ('abc');
        INSERT INTO t VALUES
          ('ABC', 1, 1, '2024-01-31', '2024-01-31T10:00:00+02:00', 1, '31/01/2024'),
          (NULL, '', 2.5, '', '2024-01-31 10:00:00.000001', CAST(x'ff' AS text), NULL),
          (NULL, 3, 9e999, '0000-00-00', '2024-01-31 10:05', 'a', NULL)""",
    )
    before = path.read_bytes()
    database, frames = read_all(f"sqlite:///{path}")
    assert frames["t"].drop("team", "local").rows() == [
        (1, 1.0, date(2024, 1, 31), datetime(2024, 1, 31, 8), "1"),
        (None, 2.5, None, datetime(2024, 1, 31, 10, 0, 0, 1), "\\xff"),
        (3, None, None, datetime(2024, 1, 31, 10, 5), "a"),
    ]
    assert [note.rpartition(": ")[2] for note in database.notes] == ["t.mixed", "t.local"]
    (key,) = database.schema.table("t").foreign_keys
    joined = link(database.schema, frames, "t", key)
    assert joined.children[0] == joined.parents[0] != 0
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("mysql://u:hunter2@{closed}/d", "Cannot connect"),
        ("postgresql://u:hunter2@{closed}/d", "Cannot read d"),
        ("postgresql://u:x@hunter2@{closed}/d", "%40"),
        ("mysql://u:hunter2@{closed}", "names no database"),
        ("oracle://u:hunter2@{closed}/d", "postgresql://"),
        ("u:hunter2@{closed}/d", "no such file"),
        ("absent.sqlite", "no file absent.sqlite"),
        (__file__, "no SQLite file"),
    ],
)
def test_a_wrong_address_is_named_without_its_password(address, said):
    with pytest.raises(RelariumError, match=said) as raised:
        open_database(address.format(closed=f"{LOOPBACK}:{free_port()}"))
    assert "hunter2" not in str(raised.value)
