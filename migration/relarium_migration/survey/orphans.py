"""Counts the rows whose foreign key finds no parent. The server compares, by its collations."""

import pymysql
from sqlalchemy import URL

from relarium.schema import ForeignKey, Schema, Table
from relarium.sql.connect import Session, connect, query, quote, quote_list

_MIXED_COLLATIONS = 1267


def count_orphans(url: URL, schema: Schema) -> Schema:
    with connect(url) as session:

        def counted(table: Table) -> Table:
            keys = (
                key.model_copy(update={"orphans": _count(session, schema, table, key)})
                for key in table.foreign_keys
            )
            return table.model_copy(update={"foreign_keys": tuple(keys)})

        return schema.model_copy(update={"tables": tuple(map(counted, schema.tables))})


def _count(session: Session, schema: Schema, table: Table, key: ForeignKey) -> int | None:
    """A key with a NULL part refers to nothing, so its row is no orphan."""

    def filled(columns: tuple[str, ...]) -> str:
        return " AND ".join(f"{quote(column)} IS NOT NULL" for column in columns)

    own = quote_list(key.columns)
    groups = (
        f"SELECT COUNT(*) AS relarium_rows FROM {quote(table.name)} WHERE {filled(key.columns)}"
    )
    if key.parent in schema.table_names:
        # An index beats a temporary table of the parents, which spills to disk as it grows.
        is_indexed = key.parent_columns == schema.table(key.parent).primary_key
        query(
            session,
            f"SET optimizer_switch = 'materialization={'off' if is_indexed else 'on'},"
            "condition_pushdown_from_having=off'",
        )
        # Grouped first, so that each value is looked up once.
        groups += (
            f" GROUP BY {own} HAVING NOT (({own}) IN (SELECT {quote_list(key.parent_columns)}"
            f" FROM {quote(key.parent)} WHERE {filled(key.parent_columns)}))"
        )
    sql = f"SELECT COALESCE(SUM(relarium_rows), 0) FROM ({groups}) AS orphans"
    try:
        return int(query(session, sql)[0][0])
    except pymysql.OperationalError as error:
        if error.args[0] == _MIXED_COLLATIONS:
            return None
        raise
