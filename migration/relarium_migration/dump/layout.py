"""What the loader must know about a table in order to fill it quickly."""

import re
from dataclasses import dataclass

import pymysql

from relarium.sql.connect import Session, query, quote
from relarium_migration.dump.infile import value_pattern
from relarium_migration.dump.statements import NAME, unquote
from relarium_migration.dump.tokens import decode

_QUOTED = r"`(?:[^`]|``)+`"
_INDEX = re.compile(rf"^  (KEY ({_QUOTED}) .*?),?$", re.M)
_FOREIGN_KEY = re.compile(rf"^  (CONSTRAINT ({_QUOTED}) FOREIGN KEY .*?),?$", re.M)
_COLUMN = re.compile(rf"^  ({_QUOTED}) (.*)$", re.M)
# In the first place of a row, anything but a plain number other than 0 may ask for the next one.
_NOT_A_NUMBER = rb"\(\s*+(?!['\"]?[1-9]|-[1-9])"
_FIRST_ASKS = re.compile(_NOT_A_NUMBER)
_LATER_ASKS = re.compile(rb"\)\s*+,\s*+" + _NOT_A_NUMBER)
_NAMES = re.compile(NAME)


@dataclass(frozen=True)
class Layout:
    is_unordered: bool
    """Whether its rows are the same, and lie the same, in whichever order they arrive."""
    counter: str | None
    """The AUTO_INCREMENT column."""
    columns: dict[str, str | None]
    """In their order, each with the pattern of the values that LOAD DATA may carry."""
    indexes: dict[str, str]
    """The definition of each index that is not unique, by its quoted name."""
    foreign_keys: dict[str, str]

    def may_number(self, head: re.Match[bytes]) -> bool:
        """Whether an INSERT might leave the numbering of a row to the server."""
        if self.counter is None:
            return False
        if self._named(head)[:1] != [self.counter]:
            return True
        text, start = head.string, head.end()
        return bool(_FIRST_ASKS.match(text, start) or _LATER_ASKS.search(text, start))

    def loadable(self, head: re.Match[bytes]) -> dict[str, str]:
        """The patterns of an INSERT's columns; empty unless each has one."""
        named = self._named(head)
        patterns = {name: pattern for name in named if (pattern := self.columns.get(name))}
        return patterns if len(patterns) == len(named) else {}

    def _named(self, head: re.Match[bytes]) -> list[str]:
        spellings = {name.lower(): name for name in self.columns}
        listed = [unquote(decode(name)) for name in _NAMES.findall(head["columns"] or b"")]
        return [spellings.get(name.lower(), name) for name in listed] or list(self.columns)


def read_layout(session: Session, table: str) -> Layout | None:
    """None unless the name is that of a plain table."""
    try:
        definition = query(session, f"SHOW CREATE TABLE {quote(table)}")[0][1]
    except (pymysql.ProgrammingError, pymysql.OperationalError, UnicodeError):
        return None
    columns = [(unquote(name), rest) for name, rest in _COLUMN.findall(definition)]
    if not definition.startswith("CREATE TABLE") or not columns or "nextval(" in definition:
        return None
    can_undo = "\n) ENGINE=InnoDB" in definition
    return Layout(
        is_unordered=can_undo and "\n  PRIMARY KEY " in definition,
        counter=next((name for name, rest in columns if " AUTO_INCREMENT" in rest), None),
        columns={name: value_pattern(rest) if can_undo else None for name, rest in columns},
        indexes={name: text for text, name in _INDEX.findall(definition)},
        foreign_keys={name: text for text, name in _FOREIGN_KEY.findall(definition)},
    )
