import subprocess

import pymysql
import pytest
import sqlalchemy

from relarium.stack.mariadb import find_program


def client(site, program, *arguments):
    login = site.api("connection").json()
    options = [f"--{name}={login[name]}" for name in ("host", "port", "user", "password")]
    command = [find_program(program), "--no-defaults", *options, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_mariadb_client_reads_and_cannot_write(site):
    assert client(site, "mariadb", "shop", "-Ne", "SELECT COUNT(*) FROM orders").stdout == "180\n"
    assert "ERROR" in client(site, "mariadb", "shop", "-e", "DELETE FROM orders").stderr


def test_sqlalchemy_reflects_reads_and_cannot_write(site):
    engine = sqlalchemy.create_engine(site.guest_url("shop"), poolclass=sqlalchemy.NullPool)
    orders = sqlalchemy.Table("orders", sqlalchemy.MetaData(), autoload_with=engine)
    assert [key.target_fullname for key in orders.foreign_keys] == ["customers.id"]
    with engine.begin() as connection:
        assert len(connection.execute(orders.select()).all()) == 180
        with pytest.raises(sqlalchemy.exc.OperationalError):
            connection.execute(orders.update().values(amount=0))


def test_a_default_dump_works(site):
    dump = client(site, "mariadb-dump", "shop")
    assert (dump.returncode, dump.stderr) == (0, "")
    assert "INSERT INTO `orders`" in dump.stdout


@pytest.mark.parametrize(
    "sql",
    [
        "INSERT INTO shop.customers (id) VALUES (999)",
        "DROP TABLE shop.orders",
        "CREATE DATABASE mine",
        "CREATE TEMPORARY TABLE shop.mine (a int)",
        "LOCK TABLES shop.orders WRITE",
        "SET PASSWORD = PASSWORD('mine')",
        "SET GLOBAL read_only = 0",
        "SELECT * FROM relarium.tokens",
        "SELECT * FROM mysql.global_priv",
    ],
)
def test_a_guest_is_refused(site, sql):
    with pytest.raises(pymysql.OperationalError, match=r"denied|read-only"):
        site.guest_sql(sql)
