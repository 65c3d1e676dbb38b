"""Schema detection (thesis 4.1.2): what each visible column means to a model."""

import re
from collections.abc import Mapping
from enum import StrEnum

import polars as pl

from relarium.collation import collated
from relarium.schema import Column, ForeignKey, Kind, Table
from relarium_learner.problem import Database

MOST_INTEGER_CATEGORIES = 12
ROWS_PER_INTEGER_CATEGORY = 10
FEWEST_ROWS_OF_A_COUNTER = 10

_CODE_WORDS = frozenset({"id", "key", "code", "type", "no", "nr", "number", "zip"})


class Meaning(StrEnum):
    NUMERICAL = "numerical"
    CATEGORICAL = "categorical"
    OMITTED = "omitted"


Meanings = Mapping[str, Mapping[str, Meaning]]
"""By table, then by column."""


def detect(database: Database) -> Meanings:
    """A key is at most a category, so its spelling and its order never reach a model."""
    meanings = {table.name: _own_meanings(database, table) for table in database.schema.tables}
    described = {
        table for table, columns in meanings.items() if set(columns.values()) - {Meaning.OMITTED}
    }
    for table in database.schema.tables:
        keys = database.declared.table(table.name).foreign_keys
        for column in table.columns:
            through = [key for key in keys if column.name in key.columns]
            if through and all(_names_parent(database, table, key, described) for key in through):
                values = database.frames[table.name][column.name]
                meanings[table.name][column.name] = _category(values, column)
    return meanings


def _own_meanings(database: Database, table: Table) -> dict[str, Meaning]:
    """The meaning of each column, with the foreign keys omitted."""
    declared = database.declared.table(table.name)
    foreign = {name for key in declared.foreign_keys for name in key.columns}
    identifying = set(declared.primary_key) | {
        name
        for child in database.declared.tables
        for key in child.foreign_keys
        if key.parent == table.name
        for name in key.parent_columns
    }

    def meaning(column: Column) -> Meaning:
        values = database.frames[table.name][column.name]
        if column.name in foreign:
            return Meaning.OMITTED
        if column.name in identifying:
            return _category(values, column)
        return _attribute(values, column)

    return {column.name: meaning(column) for column in table.columns}


def _names_parent(database: Database, table: Table, key: ForeignKey, described: set[str]) -> bool:
    """Whether a model is told which parent a row has, beside following the key to that parent."""
    target = database.declared.table(database.target_table)
    if key.parent == target.name:
        return False  # A target row would read its own identifier from its children.
    if table.name == target.name:
        return True
    stands_for_target = any(
        own.parent == key.parent and set(own.columns) == set(target.primary_key)
        for own in target.foreign_keys
    )
    # Elsewhere an identity mostly serves to memorise, unless the parent has nothing else to tell.
    return not stands_for_target and key.parent not in described


def _attribute(values: pl.Series, column: Column) -> Meaning:
    if column.kind in (Kind.BINARY, Kind.GEOMETRY) or values.n_unique() < 2:
        return Meaning.OMITTED
    if column.kind is Kind.TEXT:
        return _category(values, column)
    if column.kind.is_numeric and _is_named_as_code(column.name):
        return _category(values, column)
    if column.kind is Kind.INTEGER:
        present = values.drop_nulls()
        distinct = present.n_unique()
        if distinct <= min(MOST_INTEGER_CATEGORIES, len(present) / ROWS_PER_INTEGER_CATEGORY):
            return Meaning.CATEGORICAL
        if distinct == len(values) >= FEWEST_ROWS_OF_A_COUNTER and _is_dense(present):
            return Meaning.OMITTED  # A row number that nobody declared as a key.
    return Meaning.NUMERICAL


def _category(values: pl.Series, column: Column) -> Meaning:
    """A category is shared by rows. Values that mostly stand alone are names or free text."""
    values = collated(values, column)
    present = values.drop_nulls()
    shared = present.is_duplicated().sum()
    is_category = values.n_unique() > 1 and shared > 0 and 2 * shared >= len(present)
    return Meaning.CATEGORICAL if is_category else Meaning.OMITTED


def _is_named_as_code(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return bool(words) and words[-1].lower() in _CODE_WORDS


def _is_dense(integers: pl.Series) -> bool:
    numbers = integers.cast(pl.Float64).to_numpy()
    return bool(numbers.max() - numbers.min() < 1.25 * len(numbers))
