"""A user's own database, on any of the systems that can be read. Nothing is written to it."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from relarium.errors import RelariumError
from relarium.schema import Schema, Table
from relarium.sql.connect import parse_url
from relarium.sql.read import read_table
from relarium.sql.reflect import reflect
from relarium.sql.sqlite.reader import open_sqlite

_FORMS = (
    "A database is mysql://USER:PASSWORD@HOST:PORT/NAME, the same with postgresql://, "
    "or the path of a SQLite file."
)


@dataclass(frozen=True)
class LiveDatabase:
    name: str
    url: URL
    schema: Schema
    read: Callable[[Table, Sequence[str]], pl.DataFrame]
    """The named columns as `frame_type` has them, with the rows in no set order."""
    notes: tuple[str, ...] = ()
    """What was left out, or is not read as it was declared."""


def open_database(address: str) -> LiveDatabase:
    database = _open(address)
    if not database.schema.tables:
        raise RelariumError(f"{database.name} has no table that this user may read.")
    return database


def sqlite_path(address: str) -> Path | None:
    """None for the address of a server."""
    if address.startswith("sqlite:///"):
        address = address.removeprefix("sqlite:///")
    elif "://" in address:
        return None
    return Path(address).expanduser()


def _open(address: str) -> LiveDatabase:
    if (path := sqlite_path(address)) is not None:
        if not path.exists():
            # A mistyped address of a server may hold a password.
            named = "such file" if {"@", "="} & set(address) else f"file {path}"
            raise RelariumError(f"There is no {named}. {_FORMS}")
        url = URL.create("sqlite", database=str(path.absolute()))
        return LiveDatabase(path.stem, url, *open_sqlite(path.absolute()))
    url = _server_url(address.strip())
    assert url.database is not None
    if url.get_backend_name() in ("postgres", "postgresql"):
        from relarium.sql.postgres import open_postgres  # Only this needs psycopg.

        served = url.set(drivername="postgresql+psycopg")
        return LiveDatabase(url.database, served, *open_postgres(served))
    served = parse_url(address.strip()).set(password=url.password or os.environ.get("MYSQL_PWD"))
    return LiveDatabase(url.database, served, reflect(served), partial(read_table, served))


def _server_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        raise RelariumError(_FORMS) from None
    if "@" in f"{url.host}{url.database}":  # The rest of the password would be shown as the host.
        raise RelariumError("In a database's address, write an @ of the password as %40.")
    if url.get_backend_name() not in ("mysql", "mariadb", "postgres", "postgresql"):
        raise RelariumError(_FORMS)
    if not url.database:
        raise RelariumError(f"The address names no database. {_FORMS}")
    return url
