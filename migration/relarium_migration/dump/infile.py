"""Sends the rows of an INSERT through LOAD DATA, which costs the server half as much.

The two read values by different rules. So this takes only rows that both read alike, and backs out
at the first warning, which leaves the INSERT itself to succeed or to name the cause.
"""

import re
import tempfile

import pymysql

from relarium.sql.connect import Session, query, quote, quote_list
from relarium_migration.dump.statements import matches_whole

_STRING = r"""'(?:[^'\\]|\\[0'"\\bnrtZ])*'"""
_NUMBERS = {
    "tinyint|smallint|mediumint|int|bigint": r"-?[0-9]+",
    "decimal": r"-?[0-9]+(?:\.[0-9]+)?",
    "float|double": r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?",
}
_QUOTED = "(var)?char|(tiny|medium|long)?text|date|datetime|timestamp|time|enum|set"


def value_pattern(definition: str) -> str | None:
    """The values of a column that LOAD DATA may carry, from the column's definition."""
    if " GENERATED ALWAYS " in definition or " INVISIBLE" in definition:
        return None
    for types, number in _NUMBERS.items():
        if re.match(rf"({types})\b", definition):
            return f"(?:{number}|{_STRING}|NULL)"
    return f"(?:{_STRING}|NULL)" if re.match(rf"({_QUOTED})\b", definition) else None


def load_rows(session: Session, table: str, columns: dict[str, str], rows: bytes) -> bool:
    """Whether the rows are stored. `columns` has the `value_pattern` of each, in their order."""
    row = rf"\({','.join(columns.values())}\)"
    if not matches_whole(rf"{row}(?:,\n?{row})*", rows):
        return False
    with tempfile.NamedTemporaryFile() as file, session.cursor() as cursor:
        file.writelines([rows, b","])
        file.flush()
        session.begin()
        try:
            cursor.execute(
                f"LOAD DATA LOCAL INFILE {session.escape(file.name)} INTO TABLE {quote(table)}"
                " CHARACTER SET utf8mb4 FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY ''''"
                f" LINES STARTING BY '(' TERMINATED BY '),' ({quote_list(columns)})"
            )
            is_stored = not cursor.warning_count
        except pymysql.MySQLError:
            if not session.open:
                raise
            is_stored = False
    query(session, "COMMIT" if is_stored else "ROLLBACK")
    return is_stored
