"""Gives tables and columns names that MariaDB takes."""

import re
from collections.abc import Sequence

_LONGEST = 64
# A table's file is named after it, with up to five bytes for any other character than these.
_PLAIN = re.compile(r"[A-Za-z0-9_]")
_LONGEST_FILE = 240
_REFUSED = re.compile("[\0\ud800-\udfff\U00010000-\U0010ffff]")
_INNODB_COLUMNS = {"db_row_id", "db_trx_id", "db_roll_ptr", "fts_doc_id"}


def column_names(names: Sequence[str]) -> list[str]:
    wanted = [_legal(name) or f"column_{at}" for at, name in enumerate(names, 1)]
    return _distinct(wanted, _INNODB_COLUMNS, ignore_case=True)


def table_names(names: Sequence[str]) -> list[str]:
    wanted = []
    for at, name in enumerate(map(_legal, names), 1):
        while 5 * len(name) - 4 * len(_PLAIN.findall(name)) > _LONGEST_FILE:
            name = name[:-1].rstrip()
        wanted.append(name or f"table_{at}")
    return _distinct(wanted, set(), ignore_case=False)


def _legal(name: str) -> str:
    return _REFUSED.sub("_", name)[:_LONGEST].rstrip()


def _distinct(wanted: list[str], reserved: set[str], ignore_case: bool) -> list[str]:
    """A repeat gets a number, but never one that another name already has."""
    fold = str.lower if ignore_case else str
    taken, spoken_for, result = set(reserved), set(map(fold, wanted)), []
    for name in wanted:
        choice, number = name, 1
        while fold(choice) in taken or (number > 1 and fold(choice) in spoken_for):
            number += 1
            choice = f"{name[: _LONGEST - len(str(number)) - 1]}_{number}"
        taken.add(fold(choice))
        result.append(choice)
    return result
