"""Runs a statement, and fails it if the server's answer shows that a value did not arrive."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import pymysql

from relarium.sql.connect import Session, query
from relarium_migration.dump.errors import DumpError
from relarium_migration.dump.statements import Statement, string_pattern
from relarium_migration.dump.tokens import split_list, tokenize
from relarium_migration.notes import Notes

MOST_WARNINGS = 65535

_TRUNCATED = 1265
# NULL in a NOT NULL column, duplicate, wrong time, out of range, invalid, too long, check failed.
_LOSSES = {
    1048, 1062, 1263, 1264, _TRUNCATED, 1292, 1299, 1300, 1366, 1367, 1406, 1411, 1526, 1586, 1748,
    1916, 1917, 1918, 1977, 4025,
}  # fmt: skip
_DEADLOCK = 1213
_PLACE = re.compile(r"column '(?P<column>.*)' at row (?P<row>\d+)$")


def execute(
    session: Session, text: bytes, table: str, parts: Sequence[Statement], notes: Notes
) -> None:
    """`parts` are the dump's statements that `text` stands for: one, or INSERTs merged."""
    try:
        with session.cursor() as cursor:
            cursor.execute(text)  # type: ignore[call-overload]
            if not cursor.warning_count:
                return
    except pymysql.MySQLError as error:
        if error.args[0] == _DEADLOCK and session.get_autocommit():
            execute(session, text, table, parts, notes)
            return
        line = _line_of(parts, _failing_row(session, 1) if session.open else 0)
        raise DumpError(_cause(error.args[-1]), line, table) from None

    warnings = query(session, "SHOW WARNINGS")
    if len(warnings) >= MOST_WARNINGS:
        raise DumpError(_cause(warnings[0][2]), parts[0].line, table)
    losses = [
        (n, level, code, text)
        for n, (level, code, text) in enumerate(warnings, 1)
        if code in _LOSSES
    ]
    if not losses:
        return
    # Asked first, since the next query of a table clears the diagnostics.
    unplaced = next(
        (number for number, _, _, message in losses if not _PLACE.search(message)), None
    )
    unplaced_row = _failing_row(session, unplaced) if unplaced else 0
    types = _column_types(session, table)
    rows: list[tuple[Statement, re.Match[bytes]]] | None = None
    for _, level, code, message in losses:
        place = _PLACE.search(message)
        # A note is no more than rounding, unless a DATE has dropped the time of day.
        is_rounded = code == _TRUNCATED and level == "Note"
        if place and is_rounded and types.get(place["column"]) != "date":
            notes.add(
                "Values that their column rounds, or trims of spaces", f"{table}.{place['column']}"
            )
            continue
        row = int(place["row"]) if place else unplaced_row
        if place and code == _TRUNCATED:
            rows = rows or list(_rows(parts))
            if row <= len(rows) and _is_blank(types, place["column"], *rows[row - 1]):
                continue
        raise DumpError(_cause(message), _line_of(parts, row), table)


def _cause(message: str) -> str:
    message = re.sub(
        r"^You have an error in your SQL syntax;.*? near", "syntax error near", message
    )
    message = re.sub(r" at (row|line) \d+$|`relarium_staging`\.|relarium_staging\.", "", message)
    is_misread = message.startswith("Incorrect string value")
    return (
        " ".join(message.split()) + "." + " Does SET NAMES name the file's encoding?" * is_misread
    )


def _failing_row(session: Session, condition: int) -> int:
    query(session, f"GET DIAGNOSTICS CONDITION {condition} @relarium_row = ROW_NUMBER")
    return int(query(session, "SELECT @relarium_row")[0][0] or 0)


@cache
def _row_pattern(backslash_escapes: bool) -> re.Pattern[bytes]:
    plain = rb"[^'\"()]++|%s" % string_pattern(backslash_escapes)
    inner = plain
    for _ in range(3):
        inner = rb"%s|\((?:%s)*+\)" % (plain, inner)
    return re.compile(rb"\((?:%s)*+\)" % inner, re.S)


def _rows(parts: Sequence[Statement]) -> Iterator[tuple[Statement, re.Match[bytes]]]:
    for part in parts:
        if head := part.insert_head():
            for row in _row_pattern(part.backslash_escapes).finditer(part.text, head.end()):
                yield part, row


def _line_of(parts: Sequence[Statement], row: int) -> int | None:
    for part, match in islice(_rows(parts), max(row - 1, 0), row):
        return part.line and part.line + part.text.count(b"\n", 0, match.start())
    return parts[0].line


def _column_types(session: Session, table: str) -> dict[str, str]:
    sql = (
        "SELECT column_name, data_type FROM information_schema.columns"
        " WHERE table_schema = DATABASE() AND table_name = %s ORDER BY ordinal_position"
    )
    return dict(query(session, sql, table))


def _is_blank(types: dict[str, str], column: str, part: Statement, row: re.Match[bytes]) -> bool:
    """An ENUM can hold '' though it lists no such member. That warns, yet arrives unchanged."""
    if types.get(column) != "enum":
        return False

    def items(text: bytes) -> list[str]:
        tokens = tokenize(Statement(None, text[1:-1], part.backslash_escapes), 0)
        return ["".join(token.name for token in item).lower() for item in split_list(tokens)]

    head = part.insert_head()
    listed = items(head["columns"]) if head and head["columns"] else None
    names = listed or [name.lower() for name in types]
    return dict(zip(names, items(row[0]), strict=False)).get(column.lower()) == ""
