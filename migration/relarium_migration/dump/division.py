"""Divides a dump of many databases into a file of statements for each, in one pass."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from relarium.sql.connect import quote
from relarium_migration.dump.commands import parse_command
from relarium_migration.dump.statements import Splitter, Statement, unquote
from relarium_migration.dump.tokens import decode, tokenize

_HEADER = struct.Struct("<QI??")  # Line, length, backslash escapes, is literal.
_ANY_SERVER = 999_998
_SETS_MODE = re.compile(rb"(?<![\w@])(?:@@)?(?:session\.)?sql_mode\s*=", re.I)


@dataclass(frozen=True)
class Part:
    path: Path

    def statements(self) -> Iterator[Statement]:
        with self.path.open("rb") as file:
            while header := file.read(_HEADER.size):
                line, length, escapes, is_literal = _HEADER.unpack(header)
                yield Statement(line, file.read(length), escapes, is_literal)


class _PartWriter:
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self.path, self._file = path, file
        self._settings_seen = 0

    def write(self, settings: list[Statement], *statements: Statement) -> None:
        """Every SET of the dump goes into every part, in its place."""
        for each in (*settings[self._settings_seen :], *statements):
            text = each.text
            self._file.write(
                _HEADER.pack(each.line, len(text), each.backslash_escapes, each.is_literal)
            )
            self._file.write(text)
        self._settings_seen = len(settings)


def divide(
    stream: IO[bytes], folder: Path, is_wanted: Callable[[str], bool]
) -> dict[str, Part | None]:
    """Every database that the dump names, with its part if it is wanted."""
    splitter, current = Splitter(stream), None
    settings: list[Statement] = []
    writers: dict[str, _PartWriter | None] = {}
    with ExitStack() as files:
        for statement in splitter:
            verb, owner = _verb_and_owner(statement)
            if verb == "SET" and b"SELECT" not in statement.text.upper():
                settings.append(statement)
                if _SETS_MODE.search(statement.text):
                    splitter.backslash_escapes = b"NO_BACKSLASH" not in statement.text.upper()
                continue
            current = owner if verb == "USE" else current
            if (name := owner or current) is None:
                continue
            if name not in writers:
                path = folder / f"{len(writers)}.statements"
                wanted = is_wanted(name)
                writers[name] = (
                    _PartWriter(path, files.enter_context(path.open("wb"))) if wanted else None
                )
                if writer := writers[name]:  # A part whose names are all qualified has no USE.
                    writer.write(settings, Statement(statement.line, _use(name)))
            if writer := writers[name]:
                writer.write(settings, statement)
        for writer in filter(None, writers.values()):
            writer.write(settings)
    return {name: Part(w.path) if w else None for name, w in writers.items()}


def _use(database: str) -> bytes:
    return f"USE {quote(database)}".encode(errors="surrogateescape")


def _verb_and_owner(statement: Statement) -> tuple[str, str | None]:
    """The owner is the database that the statement itself names, if any."""
    if head := statement.insert_head():
        return "INSERT", unquote(decode(head["database"])) if head["database"] else None
    tokens = tokenize(statement, _ANY_SERVER)
    if not tokens:
        return "", None
    command = parse_command(tokens)
    if command.verb == "USE" or command.noun == "DATABASE":
        return command.verb, command.name
    is_query = command.verb in ("SET", "SELECT")
    return command.verb, None if is_query else command.qualifier
