"""The whole dataset as one SQLite file, with its keys."""

import re
from collections.abc import Iterable
from pathlib import Path

import adbc_driver_sqlite
import polars as pl
from adbc_driver_manager import AdbcConnection, AdbcStatement

from relarium.schema import Column, Kind, Schema, Table
from relarium.sql.connect import Session, query, quote
from relarium.sql.read import frame_type
from relarium_migration.tabular.sqlite_keys import APPLICATION_ID

_DIGITS_OF_A_DOUBLE = 15
_TYPES = {
    Kind.INTEGER: "INTEGER",
    Kind.FLOAT: "REAL",
    Kind.TEXT: "TEXT",
    Kind.DATE: "DATE",
    Kind.DATETIME: "DATETIME",
    Kind.TIME: "TIME",
    Kind.BINARY: "BLOB",
    Kind.GEOMETRY: "BLOB",
}


def fits_sqlite(schema: Schema) -> bool:
    """SQLite ignores the case of a table's name, and keeps some names for itself."""
    names = {name.lower() for name in schema.table_names}
    return len(names) == len(schema.tables) and not any(n.startswith("sqlite_") for n in names)


class SqliteWriter:
    def __init__(self, path: Path) -> None:
        # ADBC's own interface, since its DB-API one takes a fifth of a second to import.
        self._database = adbc_driver_sqlite.connect(str(path))
        self._connection = AdbcConnection(self._database)
        self._execute("PRAGMA page_size = 16384")
        self._execute("PRAGMA journal_mode = OFF")
        self._execute("PRAGMA synchronous = OFF")
        self._execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self._execute("BEGIN")

    def begin(self, session: Session, table: Table) -> None:
        types = [_declared_type(session, table, column) for column in table.columns]
        parts = [f"{_names([c])} {t}" for c, t in zip(table.column_names, types, strict=True)]
        parts += [f"PRIMARY KEY ({_names(table.primary_key)})"] * bool(table.primary_key)
        parts += [
            f"FOREIGN KEY ({_names(key.columns)})"
            f" REFERENCES {_names([key.parent])} ({_names(key.parent_columns)})"
            for key in table.foreign_keys
        ]
        definitions = ",\n  ".join(parts)
        # Rows are then stored by their key, and need no second tree to index it.
        storage = " WITHOUT ROWID" * (len(table.primary_key) > 1)
        self._execute(f"CREATE TABLE {_names([table.name])} (\n  {definitions}\n){storage}")
        self._types = types
        self._insert = f"INSERT INTO {_names([table.name])} VALUES ({','.join('?' * len(types))})"

    def write(self, page: pl.DataFrame) -> None:
        if len(page):
            kinds = enumerate(zip(page.dtypes, self._types, strict=True))
            values = page.select(_bindable(pl.nth(at), *kind).alias(str(at)) for at, kind in kinds)
            self._execute(self._insert, values.to_arrow())

    def finish(self) -> None:
        self._execute("COMMIT")

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    def _execute(self, sql: str, rows: object = None) -> None:
        with AdbcStatement(self._connection) as statement:
            statement.set_sql_query(sql)
            if rows is not None:
                statement.bind_stream(rows)
            statement.execute_update()


def _names(names: Iterable[str]) -> str:
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def _bindable(values: pl.Expr, dtype: pl.DataType, declared: str) -> pl.Expr:
    """A number that goes in as text is stored as its column's declared type says."""
    if dtype == pl.Decimal and "TEXT" not in declared:
        return values.cast(pl.Float64)
    if dtype == pl.Float32:  # So that 0.1 does not become 0.100000001.
        return values.cast(pl.String).cast(pl.Float64)
    return values.cast(pl.String) if dtype in (pl.Decimal, pl.UInt64) else values


def _declared_type(session: Session, table: Table, column: Column) -> str:
    """A number that SQLite would round gets a type with TEXT in its name, and so stays text."""

    def reaches(limit: int) -> bool:
        sql = f"SELECT 1 FROM {quote(table.name)} WHERE ABS({quote(column.name)}) >= {limit}"
        return bool(query(session, f"{sql} LIMIT 1"))

    if frame_type(column) == pl.UInt64 and reaches(2**63):
        return "DECIMAL_TEXT(20,0)"
    if column.kind is not Kind.DECIMAL:
        return _TYPES[column.kind]
    digits, scale = map(int, re.findall(r"\d+", column.sql_type))
    room = _DIGITS_OF_A_DOUBLE - scale
    is_long = digits > _DIGITS_OF_A_DOUBLE and (room < 0 or reaches(10**room))
    return f"DECIMAL{'_TEXT' * is_long}({digits},{scale})"
