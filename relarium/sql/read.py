"""Reads tables into Arrow memory, as Polars frames, through connectorx."""

import os
import re
from collections.abc import Iterator, Sequence

import polars as pl
from pymysql import MySQLError
from pymysql.cursors import SSCursor
from sqlalchemy import URL

from relarium.schema import Column, Kind, Table
from relarium.sql.connect import DatabaseError, connect, quote

_MOST_DECIMAL_DIGITS = 38
_CHUNK_CELLS = 200_000


def frame_type(column: Column) -> pl.DataType:
    """How a column is read. A TIME is seconds, a geometry its WKT, a very long DECIMAL text."""
    match column.kind:
        case Kind.INTEGER:
            unsigned = re.match(r"bigint.*unsigned|bit\(64\)", column.sql_type)
            return pl.UInt64() if unsigned else pl.Int64()
        case Kind.DECIMAL:
            digits, scale = map(int, re.findall(r"\d+", column.sql_type))
            return pl.Decimal(digits, scale) if digits <= _MOST_DECIMAL_DIGITS else pl.String()
        case Kind.FLOAT:
            return pl.Float32() if column.sql_type.startswith("float") else pl.Float64()
        case Kind.TIME:
            return pl.Float64()
        case Kind.DATE:
            return pl.Date()
        case Kind.DATETIME:
            return pl.Datetime("us")
        case Kind.BINARY:
            return pl.Binary()
        case Kind.TEXT | Kind.GEOMETRY:
            return pl.String()


def read_table(url: URL, table: Table, columns: Sequence[str] | None = None) -> pl.DataFrame:
    """All rows of the named columns, or of every column, in no set order.

    Zero, partial and impossible dates are read as NULL.
    """
    chosen = table.columns if columns is None else [table.column(name) for name in columns]
    return read_query(url, chosen, f"FROM {quote(table.name)}")


def read_query(url: URL, columns: Sequence[Column], rest: str) -> pl.DataFrame:
    """The rows of `SELECT columns rest`."""
    os.environ.setdefault("RUST_LOG", "off")  # Or connectorx logs each attempt to connect.
    import connectorx

    selected = ", ".join(
        f"{readable(c, quote(c.name))} AS relarium_{i}" for i, c in enumerate(columns)
    )
    address = url.set(drivername="mysql", query={"prefer_socket": "false"})
    try:
        arrow = connectorx.read_sql(
            address.render_as_string(hide_password=False),
            f"SELECT {selected} {rest}",
            return_type="arrow",
            pre_execution_query="SET time_zone = '+00:00'",
        )
    except BaseException as error:
        # A dropped connection can make connectorx panic, which is no `Exception`.
        if not isinstance(error, RuntimeError) and type(error).__name__ != "PanicException":
            raise
        raise DatabaseError(f"Cannot read {url.database} at {url.host}: {error}") from None
    return pl.DataFrame(
        [
            _typed(pl.Series(values), column)
            for values, column in zip(arrow.columns, columns, strict=True)
        ]
    )


def read_chunks(url: URL, table: Table) -> Iterator[pl.DataFrame]:
    """As `read_table`, but slower, and with only some rows in memory at a time."""
    # The text protocol would round a FLOAT to six digits.
    selected = ", ".join(
        f"CAST({quote(c.name)} AS DOUBLE)" if c.kind is Kind.FLOAT else readable(c, quote(c.name))
        for c in table.columns
    )
    try:
        with connect(url) as session, session.cursor(SSCursor) as cursor:
            cursor.execute(f"SELECT {selected} FROM {quote(table.name)}")
            while rows := cursor.fetchmany(_CHUNK_CELLS // len(table.columns)):
                columns = (pl.Series(values=cells) for cells in zip(*rows, strict=True))
                yield pl.DataFrame(list(map(_typed, columns, table.columns)))
    except MySQLError as error:
        raise DatabaseError(f"Cannot read {url.database} at {url.host}: {error.args[-1]}") from None


def readable(column: Column, name: str) -> str:
    """An expression for the quoted `name` that connectorx reads whole and without a panic."""
    match column.kind:
        case Kind.DATE | Kind.DATETIME:
            return f"IF(DAY({name}) BETWEEN 1 AND DAY(LAST_DAY({name})), {name}, NULL)"
        case Kind.TIME:
            return f"CAST(TIME_TO_SEC({name}) AS DOUBLE)"
        case Kind.GEOMETRY:
            return f"CAST(ST_AsText({name}) AS BINARY)"
        case Kind.DECIMAL:
            return f"CAST({name} AS CHAR)"
        case Kind.INTEGER if frame_type(column) == pl.UInt64:
            return f"CAST({name} + 0 AS CHAR)"
        case Kind.INTEGER:
            return f"CAST({name} AS SIGNED)"
        case Kind.TEXT:
            return f"CONVERT({name} USING utf8mb4)"
        case Kind.BINARY:
            return f"CAST({name} AS BINARY)"
        case Kind.FLOAT:
            return name


def _typed(values: pl.Series, column: Column) -> pl.Series:
    return values.cast(frame_type(column)).alias(column.name)
