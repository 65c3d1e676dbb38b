"""The keys of a SQLite file, as a schema file would state them."""

import sqlite3

from relarium.declaring import KeyEntry
from relarium.sql.sqlite.declared import (
    Columns,
    declared_foreign_keys,
    declared_primary_key,
    foreign_keys,
    primary_key,
)
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile, TableEntry

APPLICATION_ID = int.from_bytes(b"Rlrm")
"""In a file's header, it says that the file's keys are complete, even if there are none."""


def read_keys(database: sqlite3.Connection, tables: Columns, notes: Notes) -> SchemaFile:
    """A file that declares no foreign key at all leaves what it does not declare to inference."""
    is_download = database.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    is_complete = is_download or any(declared_foreign_keys(database, table) for table in tables)
    entries = {}
    for table in tables:
        is_keyed = is_complete or declared_primary_key(database, table)
        keys = (
            KeyEntry(columns=key.columns, parent=key.parent, parent_columns=key.parent_columns)
            for key in foreign_keys(database, table, tables, notes.add)
        )
        entries[table] = TableEntry(
            primary_key=primary_key(database, table, notes.add) if is_keyed else None,
            foreign_keys=tuple(keys) if is_complete else None,
        )
    return SchemaFile(tables=entries)
