"""The JSON file in which a user changes what a column means, and adds missing keys."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import ValidationError

from relarium.declaring import KeyEntry, Strict, first_fault, resolve_key, spell_key
from relarium.errors import RelariumError
from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium_learner.data.meaning import Meaning, Meanings
from relarium_learner.data.values import as_days, as_numbers
from relarium_learner.problem import Reader

MOST_BYTES = 16_000_000
_SPELLING = (Meaning.NUMERICAL, Meaning.TEXT, Meaning.MULTIVALUED)
"""Under these, a model would read an identifier's order or spelling."""


class TableEdit(Strict):
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[KeyEntry, ...] | None = None
    time: str | None = None
    """The column that dates a row, or an empty name for none."""
    columns: dict[str, Meaning] = {}


class SchemaFile(Strict):
    tables: dict[str, TableEdit]


@dataclass(frozen=True)
class Edited:
    schema: Schema
    meanings: Meanings
    notes: tuple[str, ...] = ()


def schema_json(schema: Schema, meanings: Meanings) -> str:
    tables = {
        table.name: TableEdit(
            primary_key=table.primary_key,
            foreign_keys=tuple(
                KeyEntry(columns=key.columns, parent=key.parent, parent_columns=key.parent_columns)
                for key in _followed(schema, table)
            ),
            columns=dict(meanings.get(table.name, {})),
        )
        for table in schema.tables
    }
    return SchemaFile(tables=tables).model_dump_json(indent=2, exclude_none=True) + "\n"


def read_schema_file(path: Path) -> SchemaFile:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise RelariumError(f"{path} is over {MOST_BYTES:,} bytes, so it is no schema file.")
        return SchemaFile.model_validate(json.loads(content, object_pairs_hook=_each_once))
    except OSError as error:
        raise RelariumError(f"{path} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        raise RelariumError(f"{path}, {first_fault(error)}.") from None
    except (ValueError, RecursionError) as error:
        raise RelariumError(f"{path} is not valid JSON in UTF-8: {error}.") from None


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise ValueError(f"{name!r} appears twice in one object")
        found[name] = value
    return found


def apply_file(file: SchemaFile, path: Path, schema: Schema, read: Reader) -> Edited:
    """Keys are only added. A declared one may be what hides a label, or what dates a row."""
    tables = {table.name: table for table in schema.tables}
    meanings, notes = {}, []
    for name, edit in file.tables.items():
        with _at(path, name):
            table = schema.table(name)
        with _at(path, name, "primary_key"):
            key = _primary_key(table, edit.primary_key, read)
        with _at(path, name, "time"):
            time = _time(table, edit.time)
        tables[name] = table.model_copy(update={"primary_key": key, "time": time})
    keyed = Schema(tables=tuple(tables.values()))
    for name, edit in file.tables.items():
        table, listed = tables[name], set()
        for place, entry in enumerate(edit.foreign_keys or ()):
            with _at(path, name, "foreign_keys", place):
                listed.add(resolve_key(keyed, table, entry))
        declared = set(_followed(schema, table))
        if edit.foreign_keys is not None:
            lacking = sorted(spell_key(name, key.columns) for key in declared - listed)
            notes += [f"The key {key} stays, though {path} lacks it." for key in lacking]
        added = sorted(listed - declared, key=repr)
        tables[name] = table.model_copy(update={"foreign_keys": (*table.foreign_keys, *added)})
        meanings[name] = _meanings(path, edit, schema.table(name), tables[name], read)
    edited = schema.model_copy(update={"tables": tuple(tables.values())})
    return Edited(edited, meanings, tuple(notes))


@contextmanager
def _at(path: Path, *place: str | int) -> Iterator[None]:
    try:
        yield
    except RelariumError as error:
        raise RelariumError(f"{path}, at tables.{'.'.join(map(str, place))}: {error}") from None


def _followed(schema: Schema, table: Table) -> list[ForeignKey]:
    """Those whose parent is there, without what a survey said of them."""
    return [
        ForeignKey(columns=key.columns, parent=key.parent, parent_columns=key.parent_columns)
        for key in table.foreign_keys
        if key.parent in schema.table_names
    ]


def _primary_key(table: Table, key: tuple[str, ...], read: Reader) -> tuple[str, ...]:
    key = tuple(dict.fromkeys(table.column(name).name for name in key))
    if not key or set(key) == set(table.primary_key):
        return table.primary_key
    if table.primary_key:
        declared = spell_key(table.name, table.primary_key)
        raise RelariumError(
            f"The primary key is {declared}, and a file can only add a missing one."
        )
    columns = read(table, key).get_columns()
    rows = pl.DataFrame([values.alias(str(place)) for place, values in enumerate(columns)])
    if len(rows.drop_nulls().unique()) < len(rows):
        spelled = spell_key(table.name, key)
        raise RelariumError(f"{spelled} has repeats or NULLs, so it is no primary key.")
    return key


def _time(table: Table, time: str | None) -> str | None:
    if time and not ((kind := table.column(time).kind).is_numeric or "date" in kind):
        raise RelariumError(f"{time} holds {kind}. A time is a date or a number.")
    return table.time if time is None else time


def _meanings(
    path: Path, edit: TableEdit, declared: Table, edited: Table, read: Reader
) -> dict[str, Meaning]:
    chosen = {}
    for name, meaning in edit.columns.items():
        with _at(path, declared.name, "columns", name):
            column = declared.column(name)
            is_read_as_time = meaning is Meaning.TIMESTAMP and "date" not in column.kind
            if (meaning in _SPELLING or is_read_as_time) and name in _identifiers(edited):
                if name in _identifiers(declared):
                    raise RelariumError(
                        f"A key cannot be {meaning}, since its order or spelling may give a "
                        "label away. Choose key, categorical or omitted."
                    )
                continue  # That meaning was detected before the file made it a key.
            _check_readable(declared, column, meaning, read)
            chosen[name] = meaning
    return chosen


def _identifiers(table: Table) -> set[str]:
    own = table.primary_key if len(table.primary_key) == 1 else ()
    return {*own, *(name for key in table.foreign_keys for name in key.columns)}


def _check_readable(table: Table, column: Column, meaning: Meaning, read: Reader) -> None:
    """Or the column would silently read as NULL."""
    if meaning not in (Meaning.NUMERICAL, Meaning.TIMESTAMP):
        return
    if column.kind in (Kind.BINARY, Kind.GEOMETRY):
        raise RelariumError(f"It holds {column.kind} values, which cannot be {meaning}.")
    if column.kind is Kind.TEXT:
        values = read(table, [column.name]).to_series().alias("values").drop_nulls()
        values = values.filter(values != "")
        is_number = meaning is Meaning.NUMERICAL
        lost = values.filter(np.isnan(as_numbers(values) if is_number else as_days(values, column)))
        if 2 * len(lost) > len(values):
            wanted = "numbers such as 1234.5" if is_number else "dates such as 2024-01-31"
            raise RelariumError(f"It holds text such as {lost[0][:40]!r}, and not {wanted}.")
