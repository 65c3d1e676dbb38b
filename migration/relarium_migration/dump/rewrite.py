"""Turns each statement of a dump into a step for the staging database, or into nothing.

The loader's account is the real guard: it has rights in the staging database alone. Its one
further right, to write to a read-only server, would also let it end that mode. So only known kinds
of statement pass, and none that could set a variable may hold the word GLOBAL.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from relarium_migration.dump.commands import Command, parse_command
from relarium_migration.dump.dialect import known_collations, portable_options, portable_table
from relarium_migration.dump.errors import DumpError, SeveralDatabasesError
from relarium_migration.dump.statements import Statement, unquote
from relarium_migration.dump.tokens import Token, decode, render, tokenize, words
from relarium_migration.dump.variables import safe_assignments
from relarium_migration.notes import Notes

_GLOBAL = re.compile(rb"(?<![a-z_])global(?![a-z0-9_])", re.I)
_SAVED = re.compile(rb"/\*!\d+ SET @OLD_(?!AUTOCOMMIT)\w+ ?= ?@@", re.I)
_RESTORED = re.compile(rb"= ?(?:IFNULL\()?@OLD_(?!AUTOCOMMIT)", re.I)

_WITHOUT_EFFECT = {"LOCK", "UNLOCK", "START", "BEGIN", "COMMIT", "ANALYZE", "OPTIMIZE", "CHECK"}
_LEFT_OUT = {
    "GRANT", "REVOKE", "FLUSH", "CHANGE", "STOP", "RESET", "PURGE", "INSTALL", "UNINSTALL",
    "SHOW", "DESCRIBE", "DESC", "EXPLAIN", "SELECT",
}  # fmt: skip
_BEFORE_OBJECT = {
    "TABLE", "TABLES", "INTO", "VIEW", "REFERENCES", "EXISTS", "JOIN", "UPDATE", "TRIGGER",
    "FUNCTION", "PROCEDURE", "SEQUENCE", "CALL",
}  # fmt: skip


class Action(Enum):
    SET = auto()
    INSERT = auto()
    """`INSERT … VALUES`."""
    DEFINE = auto()
    """Makes or drops one table, and reads no other."""
    TEMPORARY = auto()
    TRIGGER = auto()
    VIEW = auto()
    ROUTINE = auto()
    ALTER = auto()
    """Any other definition. It needs all that came before to be in place."""
    CHANGE = auto()
    """Any other change of rows. It needs that too, and its foreign keys cascade."""


@dataclass(frozen=True, slots=True)
class Step:
    action: Action
    statement: Statement
    subject: str = ""
    """The table that it acts on, or the name of the view or routine."""


class Rewriter:
    def __init__(self, server_version: int, notes: Notes) -> None:
        self._server_version = server_version
        self._notes = notes
        self._options: dict[str, list[Token]] = {}  # Of each database that the dump names.
        self._current: str | None = None
        self._filled: str | None = None
        self._objects: set[str] = set()
        self._awaits_footer = False
        self._has_mode = False

    def rewrite(self, statement: Statement) -> Step | None:
        if step := self._insert(statement):
            return step
        tokens = tokenize(statement, self._server_version)
        if not tokens:
            return None
        command = parse_command(known_collations(tokens, self._notes))
        if command.verb == "USE" or command.noun == "DATABASE":
            return self._database(statement, command)
        if command.verb == "SET":
            return self._set(statement, command)
        return self._step(statement, command)

    def finish(self) -> None:
        if self._awaits_footer:
            raise DumpError(
                "the dump is truncated: it lacks the closing lines that restore the settings "
                "which its first lines save (SET …=@OLD_…). Make or download it again."
            )

    def _insert(self, statement: Statement) -> Step | None:
        """Rows are never tokenized or changed: at most, a database's name is cut from the head."""
        head = statement.insert_head()
        if head is None:
            return None
        qualifier = unquote(decode(head["database"])) if head["database"] else None
        table = unquote(decode(head["table"]))
        if qualifier is None or qualifier in self._options:
            self._claim(qualifier, statement)
            if qualifier is not None:
                start, end = head.span("qualifier")
                text = statement.text[:start] + b" " + statement.text[end:]
                statement = replace(statement, text=text)
        else:
            statement = replace(statement, is_literal=False)
        is_replace = head["verb"].upper() == b"REPLACE"
        return Step(Action.CHANGE if is_replace else Action.INSERT, statement, table)

    def _database(self, statement: Statement, command: Command) -> Step | None:
        """The staging database stands in for the dump's own, and takes its default collation."""
        name = command.name
        options = self._options.setdefault(name, [])
        if command.verb == "DROP":
            if name == self._filled and self._objects:
                raise DumpError("the dump drops the database that it has filled.", statement.line)
            return None
        if command.verb == "USE":
            self._current = name
        else:
            given = command.tokens[command.rest :]
            end = next((i for i, t in enumerate(given) if t.word == "ENCRYPTION"), len(given))
            options[:] = [token for token in given[:end] if token.word != "DEFAULT"]
        if not options or name != (self._filled or self._current or name):
            return None
        return Step(Action.DEFINE, replace(statement, text=b"ALTER DATABASE " + render(options)))

    def _set(self, statement: Statement, command: Command) -> Step | None:
        if command.name.upper() == "STATEMENT":
            raise DumpError("SET STATEMENT is not allowed in a dump.", statement.line)
        if _SAVED.match(statement.text):
            self._awaits_footer = True
        elif _RESTORED.search(statement.text):
            self._awaits_footer = False
        kept = safe_assignments(command.tokens, self._notes)
        if not self._has_mode and "@SAVED_CS_CLIENT" in words(kept):
            # With --compact, mysqldump omits the mode without which a key of 0 is renumbered.
            kept = [*kept, Token(", sql_mode = 'NO_AUTO_VALUE_ON_ZERO'")]
        self._has_mode |= b"SQL_MODE" in render(kept).upper()
        return self._guarded(Action.SET, statement, self._unqualified(kept), "") if kept else None

    def _step(self, statement: Statement, command: Command) -> Step | None:
        verb, noun, name = command.verb, command.noun, command.name
        spelled = words(command.tokens)
        if verb in _WITHOUT_EFFECT and "ATOMIC" not in spelled:
            return None
        if noun == "TABLE" and spelled[-2:] in (["DISABLE", "KEYS"], ["ENABLE", "KEYS"]):
            return None
        if noun == "EVENT":
            if verb == "CREATE":
                self._notes.add("Events left out", name)
            return None
        is_query = verb == "SELECT" and not {"INTO", ":"} & set(spelled)
        is_outside = noun in ("USER", "ROLE", "SERVER", "TABLESPACE", "PACKAGE")
        if is_outside or (verb in _LEFT_OUT and (verb != "SELECT" or is_query)):
            self._notes.add("Statements left out", f"{verb} {noun}".strip())
            return None

        if (verb, noun) == ("CREATE", "TABLE") and command.qualifier and not self._options:
            self._options[command.qualifier] = []
        if verb != "DROP" and (command.qualifier is None or command.qualifier in self._options):
            self._claim(command.qualifier, statement)
        tokens = self._unqualified(command.tokens)
        if verb == "CREATE":
            self._objects.add(name)

        if (verb, noun) == ("CREATE", "TRIGGER") and "ON" in spelled[:-1]:
            self._notes.add("Triggers that fired while loading, and are not kept", name)
            table = parse_command(tokens[words(tokens).index("ON") :]).name
            return self._guarded(Action.TRIGGER, statement, tokens, table)
        if noun in ("FUNCTION", "PROCEDURE"):
            if verb == "CREATE":
                self._notes.add("Routines left out", name)
            if _GLOBAL.search(render(tokens)):
                return None
        action, tokens = self._classify(statement, command, tokens)
        return Step(
            action, replace(statement, text=render(tokens)), name * (verb not in ("SELECT", "DO"))
        )

    def _classify(
        self, statement: Statement, command: Command, tokens: list[Token]
    ) -> tuple[Action, list[Token]]:
        spelled = set(words(tokens))
        match command.verb, command.noun:
            case "CREATE", "TABLE":
                tokens = portable_table(tokens, command.name, self._notes)
                if "TEMPORARY" in words(tokens[:4]):
                    return Action.TEMPORARY, tokens
                return Action.ALTER if spelled & {"SELECT", "LIKE"} else Action.DEFINE, tokens
            case "DROP", "TABLE" if "," not in spelled:
                return Action.DEFINE, tokens
            case "ALTER", "TABLE":
                return Action.ALTER, portable_options(tokens, command.name, self._notes)
            case _, "VIEW":
                return Action.VIEW, tokens
            case _, "FUNCTION" | "PROCEDURE":
                return Action.ROUTINE, tokens
            case (_, "TABLE" | "INDEX" | "SEQUENCE" | "TRIGGER") | ("TRUNCATE" | "INSERT", _):
                return Action.ALTER, tokens
            case "REPLACE" | "UPDATE" | "DELETE" | "SELECT" | "DO", _:
                return Action.CHANGE, tokens
        start = decode(statement.text[:40]).split("\n")[0]
        raise DumpError(
            f"{start!r} is no statement that a dump may hold. "
            "Is this one self-contained MySQL or MariaDB dump?",
            statement.line,
        )

    def _guarded(
        self, action: Action, statement: Statement, tokens: list[Token], subject: str
    ) -> Step:
        text = render(tokens)
        if _GLOBAL.search(text):
            # It fails in its turn, which for a trigger matters only if rows would fire it.
            cause = "a trigger or an assignment in a dump may not hold the word GLOBAL"
            text = f"SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '{cause}'".encode()
        return Step(action, replace(statement, text=text), subject)

    def _claim(self, qualifier: str | None, statement: Statement) -> None:
        database = qualifier or self._current
        if database == "mysql":  # It comes first in MySQL's dump of all databases.
            raise SeveralDatabasesError("the dump fills the server's own database.", statement.line)
        self._filled = self._filled or database
        if database is not None and database != self._filled:
            cause = f"the dump fills both {self._filled} and {database}."
            raise SeveralDatabasesError(cause, statement.line)

    def _unqualified(self, tokens: list[Token]) -> list[Token]:
        """Cut the dump's database from names, though a table may be called the same."""
        own = self._filled or self._current
        spelled = [*words(tokens), "", "", ""]
        result = list(tokens)
        for at in reversed(range(len(tokens) - 2)):
            is_sequence = spelled[at - 2 : at] == ["NEXTVAL", "("]  # Qualified even with no USE.
            is_own = tokens[at].name == own or (is_sequence and own is None)
            if spelled[at + 1] != "." or not is_own or spelled[at - 1] == ".":
                continue
            following = tokens[at + 2].name
            if (
                is_sequence
                or spelled[at + 3] in (".", "(")
                or spelled[at - 1] in _BEFORE_OBJECT
                or (following in self._objects and (own not in self._objects or following == own))
                or (following in self._objects and spelled[at - 1] == "FROM")
            ):
                result[at : at + 3] = [Token(tokens[at + 2].text, tokens[at].gap or " ")]
        return result
