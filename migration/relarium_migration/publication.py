"""Swaps a staged dataset in.

DDL cannot join a transaction. So all that follows the swap is first stored as an *intent*, and then
sent, with the swap, as one compound statement, which the server runs to its end even if this
process dies. If the server itself dies in between, the next start runs the intent again.
"""

import json
from contextlib import suppress

import pymysql
from sqlalchemy import URL

from relarium.catalogue import tables
from relarium.catalogue.accounts import (
    GUEST,
    READER,
    grant_statement,
    revoke_statements,
)
from relarium.catalogue.tables import CATALOGUE
from relarium.errors import RelariumError
from relarium.sql.connect import (
    Session,
    base_tables,
    connect,
    drop_database,
    query,
    quote,
    quote_list,
)
from relarium_migration.cataloguing import Publication, publication_statements, removal_statements
from relarium_migration.staging import STAGING
from relarium_migration.tidy import View

_RETIRED = "relarium_retired"
_INTENTS = quote(CATALOGUE, tables.intents.name)
_LOCK_WAIT_TIMEOUT = 1205
_ATTEMPTS = 8


def publish(admin: URL, publication: Publication) -> None:
    """Make the tables in the staging database the dataset's."""
    name = publication.dataset.name
    with connect(admin) as session:
        views = [view.definition for view in publication.views]
        recording = publication_statements(session, publication)
        _intend(session, name, [*views, grant_statement(name), "START TRANSACTION", *recording])
    complete_intents(admin)


def put_back(admin: URL, name: str, views: list[View]) -> None:
    """The same, for a dataset that the catalogue knows already."""
    with connect(admin) as session:
        _intend(session, name, [*(view.definition for view in views), grant_statement(name)])
    complete_intents(admin)


def withdraw(admin: URL, name: str) -> None:
    with connect(admin) as session:
        dropping = [f"DROP DATABASE {quote(name)}", *revoke_statements(name)]
        _intend(session, name, [*dropping, "START TRANSACTION", *removal_statements(session, name)])
    complete_intents(admin)


def _intend(session: Session, name: str, statements: list[str]) -> None:
    query(session, f"INSERT INTO {_INTENTS} VALUES (%s, %s)", name, json.dumps(statements))


def complete_intents(admin: URL) -> None:
    with connect(admin) as session:
        for name, statements in query(session, f"SELECT dataset, publication FROM {_INTENTS}"):
            _complete(session, name, json.loads(statements))
        drop_database(session, _RETIRED)


def _complete(session: Session, name: str, statements: list[str]) -> None:
    finish = f"DELETE FROM {_INTENTS} WHERE dataset = {session.escape(name)}"
    query(session, f"CREATE DATABASE IF NOT EXISTS {quote(name)}")
    query(session, f"USE {quote(name)}")
    query(
        session, "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, foreign_key_checks = 0"
    )
    for attempt in range(1, _ATTEMPTS + 1):
        script = [*_swap_statements(session, name), *statements, finish, "COMMIT"]
        try:
            query(session, "BEGIN NOT ATOMIC\n" + ";\n".join(script) + ";\nEND")
            break
        except pymysql.MySQLError as error:
            query(session, "ROLLBACK")
            if error.args[0] == _LOCK_WAIT_TIMEOUT and attempt < _ATTEMPTS:
                _end_blockers(session, name, attempt)
                continue
            if base_tables(session, STAGING):  # Nothing has moved, so the old version stands.
                query(session, finish)
            raise RelariumError(f"MariaDB could not publish {name}: {error.args[-1]}.") from None
    query(session, "SET lock_wait_timeout = DEFAULT, innodb_lock_wait_timeout = DEFAULT")
    drop_database(session, STAGING)


def _swap_statements(session: Session, name: str) -> list[str]:
    """One RENAME moves the old tables out and the new ones in. After a crash it may be done."""
    listing = "SELECT table_name FROM information_schema.views WHERE table_schema = %s"
    old_views = [view for (view,) in query(session, listing, name)]
    new = base_tables(session, STAGING)
    drop_views = [f"DROP VIEW IF EXISTS {quote_list(old_views)}"] * bool(old_views)
    if not new:
        return drop_views
    drop_database(session, _RETIRED)
    query(session, f"CREATE DATABASE {_RETIRED}")
    moves = [f"{quote(old)} TO {quote(_RETIRED, old)}" for old in base_tables(session, name)]
    moves += [f"{quote(STAGING, table)} TO {quote(table)}" for table in new]
    rename = f"RENAME TABLE {', '.join(moves)}"
    # The views go last, so that a blocked RENAME leaves them, unless one has a new table's name.
    return [*drop_views, rename] if set(old_views) & set(new) else [rename, *drop_views]


def _end_blockers(session: Session, name: str, attempt: int) -> None:
    """A guest's open transaction blocks the swap. The server does not say whose it is."""
    if attempt < 3:
        return
    suspects = query(
        session,
        "SELECT id FROM information_schema.processlist WHERE user IN %s AND (db = %s OR %s)",
        *((GUEST, READER), name, attempt >= 5),
    )
    for (number,) in suspects:
        with suppress(pymysql.OperationalError):
            query(session, f"KILL CONNECTION {number}")
