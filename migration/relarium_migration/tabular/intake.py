"""Takes a source's tables in: settles their names, joins all that is said of keys, loads them."""

from collections.abc import Iterable
from dataclasses import dataclass

from relarium.declaring import KeyEntry
from relarium.errors import RelariumError, unknown
from relarium_migration.inference import infer_keys
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile, TableEntry
from relarium_migration.source import Workshop
from relarium_migration.tabular.frames import Frames, named
from relarium_migration.tabular.load import load_tables
from relarium_migration.tabular.names import column_names, table_names

RENAMED = "Names changed to ones that MariaDB takes"


def take_in(workshop: Workshop, frames: Frames, own: SchemaFile) -> SchemaFile:
    """`own` is what the source itself declares. The result holds the keys that were inferred."""
    names = _Names.of(frames, workshop.notes)
    frames = {
        names.tables[table]: named(rows, list(names.columns[names.tables[table]].values()))
        for table, rows in frames.items()
    }
    declared = _overlay(names.translate(own, True), names.translate(workshop.extras, False))
    inferred = infer_keys(frames, declared)
    keys = _overlay(declared, inferred)
    _check_references(keys)
    load_tables(workshop, frames, keys)
    return inferred


def _overlay(below: SchemaFile, above: SchemaFile) -> SchemaFile:
    tables = dict(below.tables)
    for name, entry in above.tables.items():
        given = {field: value for field, value in entry if value is not None}
        given["types"] = below.table(name).types | entry.types
        tables[name] = below.table(name).model_copy(update=given)
    return SchemaFile(tables=tables)


def _check_references(keys: SchemaFile) -> None:
    for table, entry in keys.tables.items():
        for key in entry.foreign_keys or ():
            theirs = key.parent_columns or keys.table(key.parent).primary_key or ()
            if len(theirs) != len(key.columns):
                raise RelariumError(
                    f"the foreign key {table}({', '.join(key.columns)}) does not fit "
                    f"{key.parent}({', '.join(theirs)}). In the schema file, give it as many "
                    "parent_columns as columns."
                )


@dataclass(frozen=True)
class _Names:
    """From the source's names to the published ones. A schema file may use either."""

    tables: dict[str, str]
    columns: dict[str, dict[str, str]]

    @classmethod
    def of(cls, frames: Frames, notes: Notes) -> "_Names":
        tables = dict(zip(frames, table_names(list(frames)), strict=True))
        columns = {}
        for old, table in tables.items():
            if old != table:
                notes.add(RENAMED, f"{old!r} to {table}")
            names = frames[old].collect_schema().names()
            columns[table] = dict(zip(names, column_names(names), strict=True))
            for before, after in columns[table].items():
                if before != after:
                    notes.add(RENAMED, f"{before!r} to {table}.{after}")
        return cls(tables, columns)

    def translate(self, schema: SchemaFile, is_own: bool) -> SchemaFile:
        tables = {}
        for name, entry in schema.tables.items():
            table = self._table(name)
            # A download describes its tables in full, and keeps a key whose parent was never there.
            may_dangle = is_own or bool(entry.file and entry.types)
            keys = entry.foreign_keys
            tables[table] = TableEntry(
                primary_key=entry.primary_key and self._columns(table, entry.primary_key),
                foreign_keys=keys and tuple(self._key(table, key, may_dangle) for key in keys),
            ).model_copy(update={"types": self._types(table, entry.types)})
        return SchemaFile(tables=tables)

    def _types(self, table: str, types: dict[str, str]) -> dict[str, str]:
        return dict(zip(self._columns(table, types), types.values(), strict=True))

    def _key(self, table: str, key: KeyEntry, may_dangle: bool) -> KeyEntry:
        own = self._columns(table, key.columns)
        is_absent = key.parent not in self.tables and key.parent not in self.columns
        if is_absent and may_dangle and key.parent_columns:
            return key.model_copy(update={"columns": own})
        parent = self._table(key.parent)
        theirs = self._columns(parent, key.parent_columns)
        return KeyEntry(columns=own, parent=parent, parent_columns=theirs)

    def _table(self, name: str) -> str:
        table = self.tables.get(name, name)
        if table not in self.columns:
            raise _misnamed("table", name, self.columns)
        return table

    def _columns(self, table: str, names: Iterable[str]) -> tuple[str, ...]:
        renamed = self.columns[table]
        published = {name.lower(): name for name in renamed.values()}
        found = []
        for name in names:
            if (column := renamed.get(name) or published.get(name.lower())) is None:
                raise _misnamed(f"column of {table}", name, renamed.values())
            found.append(column)
        return tuple(found)


def _misnamed(what: str, name: str, known: Iterable[str]) -> RelariumError:
    return RelariumError(f"the schema file has a wrong name. {unknown(what, name, known)}")
