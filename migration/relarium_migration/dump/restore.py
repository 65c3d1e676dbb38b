"""Runs a dump's statements in the staging database, with the effect of running them in turn."""

import re
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import fields
from typing import IO

from sqlalchemy import URL

from relarium.sql.connect import query
from relarium_migration.dump.bulk import BulkLoader, Mode
from relarium_migration.dump.errors import DumpError
from relarium_migration.dump.lanes import loading_session
from relarium_migration.dump.rewrite import Action, Rewriter, Step
from relarium_migration.dump.statements import Splitter, Statement
from relarium_migration.dump.verdicts import execute
from relarium_migration.notes import Notes

# In these, the second byte of a character can be a backslash.
_UNSPLITTABLE = {"big5", "cp932", "gbk", "sjis"}
# Orphans are kept and counted. Other steps follow the dump's own setting, so that they cascade.
_UNCHECKED = {Action.INSERT, Action.DEFINE, Action.ALTER}


def restore_dump(url: URL, stream: IO[bytes], notes: Notes) -> None:
    splitter = Splitter(stream)
    with closing(_Restorer(url, notes)) as restorer:
        for statement in splitter:
            restorer.run(statement)
            splitter.backslash_escapes = restorer.backslash_escapes
        restorer.finish()


def restore_statements(url: URL, statements: Iterable[Statement], notes: Notes) -> None:
    with closing(_Restorer(url, notes)) as restorer:
        for statement in statements:
            restorer.run(statement)
        restorer.finish()


class _Restorer:
    """What the bulk loader cannot take runs in one session, which holds the dump's variables."""

    def __init__(self, url: URL, notes: Notes) -> None:
        self.backslash_escapes = True
        self._notes = notes
        self._session = loading_session(url)
        query(self._session, "SET foreign_key_checks = 1, autocommit = 0")
        self._is_in_transaction = False
        version = re.findall(r"\d+", query(self._session, "SELECT VERSION()")[0][0])
        self._rewriter = Rewriter(int("{}{:0>2}{:0>2}".format(*version)), notes)
        self._bulk = BulkLoader(url, notes)
        self._in_order: set[str] = set()  # Temporary tables, and those with triggers.
        self._lost_triggers: dict[str, DumpError] = {}
        self._lost_views: dict[str, tuple[Step, DumpError]] = {}
        self._follow_mode(None)

    def close(self) -> None:
        self._bulk.close()
        if self._session.open:
            self._session.close()

    def run(self, statement: Statement) -> None:
        step = self._rewriter.rewrite(statement)
        if step is None:
            return
        match step.action:
            case Action.INSERT:
                self._insert(step)
            case Action.SET:
                if b"(" in step.statement.text:  # It may hold a query.
                    self._bulk.drain()
                self._execute(step)
                self._follow_mode(statement.line)
            case Action.DEFINE:
                self._define(step)
            case Action.VIEW | Action.ROUTINE | Action.TRIGGER:
                self._define_optional(step)
            case Action.ALTER | Action.CHANGE | Action.TEMPORARY:
                self._require_triggers(step)
                self._settle()
                self._execute(step)
                if step.action is Action.TEMPORARY:
                    self._in_order.add(step.subject)

    def finish(self) -> None:
        self._settle()
        self._retry_views()
        self._commit()
        self._rewriter.finish()

    def _insert(self, step: Step) -> None:
        self._require_triggers(step)
        table, statement = step.subject, step.statement
        is_free = statement.is_literal and table not in self._in_order
        if is_free and self._bulk.accepts(table, statement):
            self._commit()
            self._bulk.insert(table, statement)
        else:
            self._bulk.drain()
            self._execute(step)

    def _define(self, step: Step) -> None:
        if not self._bulk.has_seen(step.subject):
            # It fails if a foreign key needs an index that is yet to be built.
            with suppress(DumpError):
                self._execute(step)
                return
        self._settle()
        self._execute(step)

    def _define_optional(self, step: Step) -> None:
        """What holds no rows cannot fail the dump, unless rows come to depend on it."""
        if step.action is Action.TRIGGER:
            self._settle()
            self._in_order.add(step.subject)
        elif step.action is Action.VIEW:
            self._lost_views.pop(step.subject, None)
        try:
            self._execute(step)
        except DumpError as error:
            if step.action is Action.TRIGGER:
                self._lost_triggers[step.subject] = error
            elif step.action is Action.VIEW and step.statement.text.split()[0].upper() != b"DROP":
                self._lost_views[step.subject] = step, error

    def _retry_views(self) -> None:
        """A view may have come before one that it reads."""
        count = None
        while count != len(self._lost_views):
            count = len(self._lost_views)
            for step, _ in list(self._lost_views.values()):
                self._define_optional(step)
        for name, (_, error) in self._lost_views.items():
            self._notes.add(
                "Views left out", f"{name} ({str(error).partition(': ')[2].rstrip('.')})"
            )

    def _require_triggers(self, step: Step) -> None:
        if error := self._lost_triggers.get(step.subject):
            raise error

    def _execute(self, step: Step) -> None:
        prefix = b"SET STATEMENT foreign_key_checks = 0 FOR " * (step.action in _UNCHECKED)
        self._is_in_transaction = True
        statement = step.statement
        execute(self._session, prefix + statement.text, step.subject, [statement], self._notes)

    def _commit(self) -> None:
        """An open transaction here would block the bulk loader's sessions for ever."""
        if self._is_in_transaction:
            query(self._session, "COMMIT")
            self._is_in_transaction = False

    def _settle(self) -> None:
        if self._bulk.is_busy:
            self._commit()
            self._bulk.settle()

    def _follow_mode(self, line: int | None) -> None:
        query(self._session, "SET character_set_results = utf8mb4")
        variables = ", ".join(f"@@{field.name}" for field in fields(Mode))
        mode = Mode(*query(self._session, f"SELECT {variables}")[0])
        if (charset := mode.character_set_client) in _UNSPLITTABLE:
            remedy = "Dump with --default-character-set=utf8mb4."
            raise DumpError(f"a dump in {charset} cannot be read safely. {remedy}", line)
        self.backslash_escapes = "NO_BACKSLASH_ESCAPES" not in mode.sql_mode
        self._bulk.set_mode(mode)
