"""Leaves only tables in the staging database, and keeps each view as a statement."""

import re
from dataclasses import dataclass

import pymysql
from sqlalchemy import URL

from relarium.sql.connect import Session, connect, query, quote
from relarium_migration.notes import Notes
from relarium_migration.staging import STAGING

_VIEW_HEAD = re.compile(r"CREATE (ALGORITHM=\w+) DEFINER=\S+ SQL SECURITY \w+ VIEW ")


@dataclass(frozen=True)
class View:
    name: str
    definition: str
    """A CREATE VIEW that names no database and runs with its reader's rights."""


def tidy(url: URL, notes: Notes) -> list[View]:
    """The views that work without routines, each after those that it reads."""
    with connect(url) as session:
        views = _definitions(session, notes)
        for (name,) in _listed(session, "trigger_name", "triggers", "trigger_schema"):
            query(session, f"DROP TRIGGER {quote(name)}")
        routines = _listed(session, "routine_type, routine_name", "routines", "routine_schema")
        for kind, name in routines:
            query(session, f"DROP {kind} {quote(name)}")
        _drop_sequences(session, notes)
        for name in _of_type(session, "SYSTEM VERSIONED"):
            query(session, "SET system_versioning_alter_history = KEEP, foreign_key_checks = 0")
            query(session, f"ALTER TABLE {quote(name)} DROP SYSTEM VERSIONING")
            notes.add("Tables kept without their system versioning", name)
        return _working(session, views, notes)


def _listed(session: Session, columns: str, source: str, schema: str) -> list[tuple[str, ...]]:
    sql = f"SELECT {columns} FROM information_schema.{source} WHERE {schema} = %s ORDER BY 1"
    return query(session, sql, STAGING)


def _of_type(session: Session, kind: str) -> list[str]:
    listed = _listed(session, "table_name, table_type", "tables", "table_schema")
    return [name for name, its_kind in listed if its_kind == kind]


def _definitions(session: Session, notes: Notes) -> list[View]:
    names, views = _of_type(session, "VIEW"), []
    for name in names:
        try:
            text = query(session, f"SHOW CREATE VIEW {quote(name)}")[0][1]
        except (pymysql.MySQLError, UnicodeError) as error:
            notes.add("Views left out", f"{name} ({error.args[-1]})")
        else:
            text = _VIEW_HEAD.sub(r"CREATE \1 SQL SECURITY INVOKER VIEW ", text, count=1)
            views.append(View(name, text.replace(f"{quote(STAGING)}.", "")))
    for name in names:
        query(session, f"DROP VIEW {quote(name)}")
    return views


def _working(session: Session, views: list[View], notes: Notes) -> list[View]:
    made: list[View] = []
    while True:
        failed: dict[View, str] = {}
        for view in views:
            try:
                query(session, view.definition)
                made.append(view)
            except pymysql.MySQLError as error:
                failed[view] = error.args[-1].replace(f"{STAGING}.", "")
        if len(failed) == len(views):
            break
        views = list(failed)
    for view, cause in failed.items():
        notes.add("Views left out", f"{view.name} ({cause})")
    for view in made:
        query(session, f"DROP VIEW {quote(view.name)}")
    return made


def _drop_sequences(session: Session, notes: Notes) -> None:
    """A default that reads a sequence names its database, so its table could not be moved."""
    sequences = _of_type(session, "SEQUENCE")
    if not sequences:
        return
    defaults = _listed(
        session, "table_name, column_name, column_default", "columns", "table_schema"
    )
    for table, column, default in defaults:
        if default and quote(STAGING) in default:
            query(session, f"ALTER TABLE {quote(table)} ALTER {quote(column)} DROP DEFAULT")
    for name in sequences:
        query(session, f"DROP SEQUENCE {quote(name)}")
        notes.add("Sequences left out", name)
