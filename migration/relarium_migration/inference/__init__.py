"""Proposes the keys that a source does not declare, from names, uniqueness and inclusion."""

from collections.abc import Iterator, Mapping

import polars as pl

from relarium.declaring import KeyEntry
from relarium_migration.inference.composite import Key, composite_references
from relarium_migration.inference.foreign import single_references
from relarium_migration.inference.primary import candidate_key, primary_key
from relarium_migration.inference.profile import Column, Table, profile_table
from relarium_migration.schema_file import SchemaFile, TableEntry


def infer_keys(frames: Mapping[str, pl.LazyFrame], declared: SchemaFile) -> SchemaFile:
    """Only the proposals: a key stays None where `declared` gives it, or where none was found."""
    entries = [declared.table(title) for title in frames]
    if all(None not in (entry.primary_key, entry.foreign_keys) for entry in entries):
        return SchemaFile()
    tables = [
        profile_table(title, frames[title], declared.table(title)) for title in sorted(frames)
    ]
    candidates = {table.title: candidate_key(table) for table in tables}
    known = dict(_declared_references({table.title: table for table in tables}, candidates))
    known_singles = {own[0]: key[0] for own, key in known.items() if len(own) == len(key) == 1}
    singles = single_references(tables, candidates, known_singles.items())
    links = known_singles | singles
    referring, referred = set(links).union(*known), set(links.values())
    keys = {
        table.title: primary_key(table, candidates[table.title], referring, referred)
        if table.declared.primary_key is None
        else table.find(table.declared.primary_key)
        for table in tables
    }
    references: dict[Key, Key] = {(column,): (key,) for column, key in singles.items()}
    for own, key in composite_references(tables, keys, links).items():
        if known.get(key) != own:
            references[own] = key
    proposals = {table.title: _proposal(table, keys[table.title], references) for table in tables}
    return SchemaFile(tables={t: entry for t, entry in proposals.items() if entry != TableEntry()})


def _declared_references(
    tables: Mapping[str, Table], candidates: Mapping[str, Column | None]
) -> Iterator[tuple[Key, Key]]:
    for table in tables.values():
        for entry in table.declared.foreign_keys or ():
            key: Key = ()
            if parent := tables.get(entry.parent):
                titles = entry.parent_columns or parent.declared.primary_key
                candidate = candidates[parent.title]
                key = parent.find(titles) if titles else (candidate,) if candidate else ()
            yield table.find(entry.columns), key


def _titles(key: Key) -> tuple[str, ...]:
    return tuple(column.title for column in key)


def _proposal(table: Table, key: Key, references: Mapping[Key, Key]) -> TableEntry:
    own = [columns for columns in references if columns[0].table == table.title]
    foreign_keys = tuple(
        KeyEntry(
            columns=_titles(columns),
            parent=references[columns][0].table,
            parent_columns=_titles(references[columns]),
        )
        for columns in sorted(own, key=lambda columns: [column.position for column in columns])
    )
    proposed = _titles(key) if table.declared.primary_key is None else ()
    return TableEntry(primary_key=proposed or None, foreign_keys=foreign_keys or None)
