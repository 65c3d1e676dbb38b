"""The SQL that reads a column, by its type."""

import re

from relarium.schema import Column, Kind
from relarium.sql.connect import quote

LONGEST_KEY = 768
"""The most characters of utf8mb4 that an index holds."""
LONGEST_SHOWN = 200
SHOWN_BYTES = 12


def may_exceed(column: Column, length: int) -> bool:
    """Whether a value can have more characters or, if binary, more bytes."""
    if declared := re.match(r"(?:var)?(?:char|binary)\((\d+)\)", column.sql_type):
        return int(declared[1]) > length
    is_string = column.kind in (Kind.TEXT, Kind.BINARY, Kind.GEOMETRY)
    return is_string and not column.sql_type.startswith(("enum", "set", "inet", "uuid"))


def value(column: Column) -> str:
    name = quote(column.name)
    if column.kind is Kind.GEOMETRY:
        return f"ST_AsText({name})"
    return f"({name} + 0)" if column.sql_type.startswith("bit") else name


def start(column: Column, length: int) -> str:
    return f"LEFT({value(column)}, {length})" if may_exceed(column, length) else value(column)


def brief(column: Column) -> str:
    """The value as a page shows it. A text keeps one character too many, to show that it is cut."""
    if column.kind is not Kind.BINARY:
        return start(column, LONGEST_SHOWN + 1)
    name = quote(column.name)
    rest = f"IF(LENGTH({name}) > {SHOWN_BYTES}, CONCAT('… ', FORMAT(LENGTH({name}), 0), ' B'), '')"
    return f"CONCAT('0x', HEX(LEFT({name}, {SHOWN_BYTES})), {rest})"


def spelled(column: Column) -> str:
    """The value as a filter spells it."""
    whole = start(column, LONGEST_KEY)
    return f"CONCAT('0x', HEX({whole}))" if column.kind is Kind.BINARY else whole
