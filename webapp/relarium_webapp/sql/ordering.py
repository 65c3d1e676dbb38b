"""Puts a table's rows in an order without ties, and names a place in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from relarium.errors import RelariumError
from relarium.schema import Column, Kind, Table
from relarium.sql.connect import quote
from relarium_webapp.sql import expressions
from relarium_webapp.sql.expressions import LONGEST_KEY
from relarium_webapp.sql.filters import NUMBER
from relarium_webapp.sql.values import Cell

_NULL, _BETWEEN = "null", "_"
_BYTES = r"x((?:[0-9A-F]{2})*)"


@dataclass(frozen=True)
class Term:
    """One column of an order. A cursor holds its `mark`, which must compare equal on return."""

    sorted: str
    compared: str
    mark: str
    pattern: str
    literal: str
    nullable: bool


def term(column: Column) -> Term:
    name, value = quote(column.name), expressions.start(column, LONGEST_KEY)
    nullable = column.nullable
    if column.sql_type.startswith(("enum", "set", "bit")):
        number = f"({name} + 0)"
        return Term(name, number, f"CAST({name} AS UNSIGNED)", NUMBER, "{}", nullable)
    if column.kind is Kind.FLOAT:
        return Term(name, name, f"CAST({name} AS DOUBLE)", NUMBER, "CAST({} AS DOUBLE)", nullable)
    if column.kind.is_numeric:
        return Term(name, name, name, NUMBER, "{}", nullable)
    if column.kind in (Kind.BINARY, Kind.GEOMETRY) or column.collation:
        # As bytes, because not every text survives the way to Unicode and back.
        charset = (column.collation or "binary").partition("_")[0]
        mark = f"CONCAT('x', HEX({value}))"
        if column.kind is Kind.GEOMETRY:
            value = f"CAST({value} AS BINARY)"
            mark, nullable = f"CONCAT('x', HEX({value}))", True
        return Term(value, value, mark, _BYTES, f"_{charset} X'{{}}'", nullable)
    literal = "CAST('{}' AS TIME(6))" if column.kind is Kind.TIME else "'{}'"
    return Term(name, name, name, r"[-0-9a-f:. ]{1,45}", literal, nullable)


def is_keyed(table: Table) -> bool:
    """An inferred key has no index, and the server may find two of its values equal."""
    return bool(table.primary_key) and not table.primary_key_inferred


def key_terms(table: Table, sort: str | None) -> list[Term]:
    names = dict.fromkeys([*([] if sort is None else [sort]), *table.primary_key])
    return [term(table.column(name)) for name in names]


def keyless_order(table: Table, sort: str | None) -> list[str]:
    """Rows that tie on all of these are the same to the byte, so either may stand for the other."""

    def exact(column: Column) -> str:
        name = quote(column.name)
        if expressions.may_exceed(column, 64):
            return f"MD5({name})"
        return f"CAST({name} AS BINARY)" if column.kind is Kind.TEXT else name

    return [*(first.sorted for first in key_terms(table, sort)), *map(exact, table.columns)]


def order_by(order: Sequence[str], descending: bool) -> str:
    return " ORDER BY " + ", ".join(f"{part} DESC" if descending else part for part in order)


def write_cursor(marks: Sequence[Cell]) -> str:
    """An exponent loses its plus, which an address would turn into a space."""
    return _BETWEEN.join(_NULL if mark is None else str(mark) for mark in marks).replace("+", "")


def beyond(terms: Sequence[Term], cursor: str, descending: bool) -> str:
    """The condition for rows past the cursor. NULL is less than any value."""
    marks = cursor.split(_BETWEEN)
    if len(marks) != len(terms):
        raise bad_cursor()
    rest = None
    for part, mark in zip(reversed(terms), reversed(marks), strict=True):
        name = part.compared
        if mark == _NULL:
            same, past = f"{name} IS NULL", "FALSE" if descending else f"{name} IS NOT NULL"
        elif found := re.fullmatch(part.pattern, mark, re.ASCII):
            literal = part.literal.format(found[found.lastindex or 0])
            same, past = f"{name} = {literal}", f"{name} {'<' if descending else '>'} {literal}"
            if descending and part.nullable:
                past += f" OR {name} IS NULL"
        else:
            raise bad_cursor()
        rest = f"({past} OR {same} AND {rest})" if rest else f"({past})"
    return rest or "TRUE"


def bad_cursor() -> RelariumError:
    return RelariumError("That cursor does not belong to this table and sort. Start without one.")
