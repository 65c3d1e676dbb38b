"""A visitor's conditions on a table's rows, as SQL."""

import re
from dataclasses import dataclass
from enum import StrEnum

from pymysql.converters import escape_string

from relarium.errors import RelariumError
from relarium.schema import Column, Kind, Table
from relarium.sql.connect import quote
from relarium_webapp.sql import expressions


class Operator(StrEnum):
    EQ = "eq"
    NE = "ne"
    LT = "lt"
    LE = "le"
    GT = "gt"
    GE = "ge"
    CONTAINS = "contains"
    NULL = "null"
    NOT_NULL = "notnull"

    @property
    def takes_value(self) -> bool:
        return self not in (Operator.NULL, Operator.NOT_NULL)


@dataclass(frozen=True)
class Filter:
    column: str
    operator: Operator
    value: str


_COMPARISONS = {
    Operator.EQ: "{} = {}",
    Operator.NE: "NOT ({} <=> {})",
    Operator.LT: "{} < {}",
    Operator.LE: "{} <= {}",
    Operator.GT: "{} > {}",
    Operator.GE: "{} >= {}",
}
NUMBER = r"-?(?:\d{1,65}(?:\.\d{0,38})?|\.\d{1,38})(?:[eE][-+]?\d{1,3})?"
_MINUTES = r":[0-5]\d(?::[0-5]\d(?:\.\d{1,6})?)?"
_MOMENT = rf"\d{{4}}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])(?:[ T](?:[01]\d|2[0-3]){_MINUTES})?"
# What a value must look like, how to say so, and how SQL writes it.
_SPELLINGS = {
    **dict.fromkeys((Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT), (NUMBER, "a number", "{}")),
    **dict.fromkeys((Kind.DATE, Kind.DATETIME), (_MOMENT, "a date such as 2024-01-31", "'{}'")),
    Kind.TIME: (rf"-?\d{{1,3}}{_MINUTES}", "a time such as 13:45:00", "CAST('{}' AS TIME(6))"),
    Kind.BINARY: (r"0x((?:[0-9a-fA-F]{2})*)", "bytes such as 0x00ff", "X'{}'"),
}


def condition(table: Table, wanted: Filter) -> str:
    column = table.column(wanted.column)
    subject = expressions.value(column)
    if not wanted.operator.takes_value:
        # IS NULL would also find the zero dates of a column that is NOT NULL.
        is_null = f"{quote(column.name)} IS NULL" if column.nullable else "FALSE"
        return is_null if wanted.operator is Operator.NULL else f"NOT ({is_null})"
    if wanted.operator is Operator.CONTAINS:
        if column.kind is Kind.BINARY:
            return f"INSTR({subject}, {_literal(column, wanted.value)})"
        text = f"CONVERT({subject} USING utf8mb4) COLLATE utf8mb4_general_ci"
        return f"INSTR({text}, '{escape_string(wanted.value)}')"
    if column.sql_type.startswith("float"):
        subject = f"CAST(CONCAT({subject}) AS DOUBLE)"  # The digits that a page shows.
    return _COMPARISONS[wanted.operator].format(subject, _literal(column, wanted.value))


def _literal(column: Column, text: str) -> str:
    if column.kind not in _SPELLINGS:
        return f"'{escape_string(text)}'"
    pattern, example, form = _SPELLINGS[column.kind]
    if found := re.fullmatch(pattern, text.strip(), re.ASCII):
        return form.format(found[found.lastindex or 0])
    raise RelariumError(f"The filter on {column.name} needs {example}, not {text[:40]!r}.")
