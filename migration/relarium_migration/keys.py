"""Lays keys over a reflected schema. A dump's own tables are never altered for them."""

from relarium.declaring import resolve_key, spell_key
from relarium.errors import RelariumError
from relarium.schema import Schema, Table
from relarium.sql.connect import connect, query, quote, quote_list
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile, TableEntry
from relarium_migration.source import Workshop


def with_keys(schema: Schema, keys: SchemaFile) -> Schema:
    """What `keys` says of a table replaces what the schema says."""
    for name in keys.tables:
        schema.table(name)

    def with_primary_key(table: Table, entry: TableEntry) -> Table:
        for name in (*(entry.primary_key or ()), *filter(None, [entry.time])):
            table.column(name)
        update: dict[str, object] = {"time": table.time if entry.time is None else entry.time}
        if entry.primary_key is not None:
            update["primary_key"] = entry.primary_key
        return table.model_copy(update=update)

    def with_foreign_keys(table: Table, entry: TableEntry) -> Table:
        if entry.foreign_keys is None:
            return table
        resolved = {resolve_key(keyed, table, key) for key in entry.foreign_keys}
        return table.model_copy(update={"foreign_keys": tuple(sorted(resolved, key=repr))})

    keyed = Schema(tables=tuple(with_primary_key(t, keys.table(t.name)) for t in schema.tables))
    tables = tuple(with_foreign_keys(table, keys.table(table.name)) for table in keyed.tables)
    return schema.model_copy(update={"tables": tables})


def check_against_dump(workshop: Workshop, schema: Schema) -> None:
    """The server has not seen what the schema file says of a dump, so it has checked none of it."""
    with connect(workshop.url) as session:
        for name, entry in workshop.extras.tables.items():
            table = schema.table(name)
            for column, wanted in entry.types.items():
                if not wanted.lower().startswith(table.column(column).sql_type.lower()):
                    raise RelariumError(f"a dump gives {name}.{column} its type. Change it there.")
            if key := entry.primary_key:
                sql = f"SELECT COUNT(DISTINCT {quote_list(key)}) FROM {quote(name)}"
                if query(session, sql)[0][0] != table.rows:
                    place = spell_key(name, key)
                    raise RelariumError(f"{place} has repeats or NULLs, so it is no primary key.")


def note_lost_keys(earlier: Schema, schema: Schema, notes: Notes) -> None:
    kept = {(t.name, key.columns) for t in schema.tables for key in t.foreign_keys}
    for table in earlier.tables:
        for key in table.foreign_keys:
            if table.name in schema.table_names and (table.name, key.columns) not in kept:
                notes.add(
                    "Foreign keys that the last version had", spell_key(table.name, key.columns)
                )


def known_keys(schema: Schema, extras: SchemaFile) -> SchemaFile:
    """The keys that need no inferring: the schema's, and what the schema file rules out."""
    tables = {}
    for table in schema.tables:
        entry = extras.table(table.name)
        tables[table.name] = entry.model_copy(
            update={"primary_key": table.primary_key or entry.primary_key}
        )
    return SchemaFile(tables=tables)


def mark_inferred(schema: Schema, inferred: SchemaFile, notes: Notes) -> Schema:
    def marked(table: Table, entry: TableEntry) -> Table:
        is_inferred = bool(table.primary_key) and table.primary_key == entry.primary_key
        if is_inferred:
            notes.add("Inferred primary keys", spell_key(table.name, table.primary_key))
        proposed = {(key.columns, key.parent) for key in entry.foreign_keys or ()}
        keys = []
        for key in table.foreign_keys:
            keys.append(key.model_copy(update={"inferred": (key.columns, key.parent) in proposed}))
            if keys[-1].inferred:
                ends = spell_key(table.name, key.columns), spell_key(key.parent, key.parent_columns)
                notes.add("Inferred foreign keys", " → ".join(ends))
        update = {"primary_key_inferred": is_inferred, "foreign_keys": tuple(keys)}
        return table.model_copy(update=update)

    tables = tuple(marked(table, inferred.table(table.name)) for table in schema.tables)
    return schema.model_copy(update={"tables": tables})
