"""The database in which a dataset is built, and the account that may touch nothing else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pymysql
from sqlalchemy import URL

from relarium.catalogue.accounts import grant_pattern
from relarium.catalogue.tokens import new_secret
from relarium.sql.connect import Session, connect, drop_database, query

STAGING = "relarium_staging"
LOADER = "relarium_loader"

_RIGHTS = (
    "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES, TRIGGER, CREATE VIEW,"
    " SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EXECUTE, CREATE TEMPORARY TABLES"
)


@contextmanager
def staging_area(admin: URL) -> Iterator[URL]:
    """An empty staging database, and the loader's login to it. On success the database stays."""
    password = new_secret()
    with connect(admin) as session:
        clear_staging(session)
        query(session, f"CREATE DATABASE {STAGING}")
        query(session, f"GRANT READ_ONLY ADMIN ON *.* TO {LOADER} IDENTIFIED BY %s", password)
        query(session, f"GRANT {_RIGHTS} ON {grant_pattern(STAGING)}.* TO {LOADER}")
    try:
        yield admin.set(username=LOADER, password=password, database=STAGING)
    except BaseException:
        with connect(admin) as session:
            clear_staging(session)
        raise
    with connect(admin) as session:
        _dismiss_loader(session)


def clear_staging(session: Session) -> None:
    _dismiss_loader(session)
    drop_database(session, STAGING)


def _dismiss_loader(session: Session) -> None:
    query(session, f"DROP USER IF EXISTS {LOADER}")
    running = "SELECT 1 FROM information_schema.processlist WHERE user = %s"
    while query(session, running, LOADER):
        with suppress(pymysql.MySQLError):
            query(session, f"KILL CONNECTION USER {LOADER}")
        time.sleep(0.005)
