"""Connections to a MariaDB server, and names in its SQL."""

from collections.abc import Iterable
from typing import Any

import pymysql
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from relarium.errors import RelariumError

Session = pymysql.connections.Connection


class DatabaseError(RelariumError):
    """The server cannot be reached, or refuses a read."""


def sql_url(host: str, port: int, user: str, password: str, database: str | None = None) -> URL:
    return URL.create("mysql+pymysql", user, password, host, port, database)


def parse_url(text: str) -> URL:
    """A user's `mysql://` or `mariadb://` address."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("mysql", "mariadb") or not url.host:
        raise RelariumError("A database's address looks like mysql://USER:PASSWORD@HOST:PORT/NAME.")
    return url.set(drivername="mysql+pymysql", port=url.port or 3306)


def is_local(url: URL) -> bool:
    """There, TLS guards nothing, and preparing for it takes longer than most queries."""
    return url.host in ("127.0.0.1", "localhost", "::1")


def connect(url: URL, local_infile: bool = False) -> Session:
    """An autocommitting session in UTC."""
    try:
        return pymysql.connect(
            host=url.host,
            port=url.port or 3306,
            user=url.username,
            password=(url.password or "").encode(),
            database=url.database,
            autocommit=True,
            connect_timeout=10,
            init_command="SET time_zone = '+00:00'",
            local_infile=local_infile,
            ssl_disabled=is_local(url),
        )
    except pymysql.MySQLError as error:
        raise DatabaseError(
            f"Cannot connect to MariaDB at {url.host}:{url.port} as {url.username}: "
            f"{error.args[-1]}. Check the address, and that the server runs."
        ) from None


def query(session: Session, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
    """Run one statement. With arguments, `%s` stands for each; without, the text goes as it is."""
    with session.cursor() as cursor:
        cursor.execute(sql, arguments or None)
        return list(cursor.fetchall())


def quote(*names: str) -> str:
    """An identifier, qualified if there are several names."""
    return ".".join("`" + name.replace("`", "``") + "`" for name in names)


def quote_list(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def drop_database(session: Session, name: str) -> None:
    query(
        session, f"SET STATEMENT foreign_key_checks = 0 FOR DROP DATABASE IF EXISTS {quote(name)}"
    )


def base_tables(session: Session, database: str) -> list[str]:
    listed = query(
        session,
        "SELECT table_name FROM information_schema.tables"
        " WHERE table_schema = %s AND table_type != 'VIEW' ORDER BY BINARY table_name",
        database,
    )
    return [name for (name,) in listed]
