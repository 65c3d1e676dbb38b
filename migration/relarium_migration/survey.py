"""Reads the staged tables once, for all that the site shows about them."""

from dataclasses import dataclass

from sqlalchemy import URL

from relarium.schema import Schema
from relarium.sql.connect import connect, query, quote
from relarium.sql.read import read_table
from relarium_migration.fingerprint import data_hash, rows_hash


@dataclass(frozen=True)
class Survey:
    schema: Schema
    """With the counts of rows."""
    data_hash: str
    size: int


def survey(url: URL, schema: Schema) -> Survey:
    tables, hashes = [], {}
    with connect(url) as session:
        for table in schema.tables:
            query(session, f"ANALYZE TABLE {quote(table.name)}")
            rows = read_table(url, table)
            hashes[table.name] = rows_hash(rows)
            tables.append(table.model_copy(update={"rows": len(rows)}))
        size = query(
            session,
            "SELECT SUM(data_length + index_length) FROM information_schema.tables"
            " WHERE table_schema = DATABASE()",
        )[0][0]
    counted = schema.model_copy(update={"tables": tuple(tables)})
    return Survey(counted, data_hash(counted, hashes), int(size))
