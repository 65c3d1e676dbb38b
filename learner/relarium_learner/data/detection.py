"""Schema detection (thesis 4.1.2): what each visible column means to a model."""

import re

import polars as pl

from relarium.schema import Column, ForeignKey, Kind, Table
from relarium_learner.data.meaning import PLAIN, Meaning, Meanings
from relarium_learner.data.values import SEPARATOR, as_lists, present
from relarium_learner.problem import Database

SAMPLE_ROWS = 30_000
"""A table's leading rows are a random sample, since rows are in the order of a hash."""
EXAMPLES = 100
"""Distinct values by which a text column is judged."""
MOST_INTEGER_CATEGORIES = 12
ROWS_PER_INTEGER_CATEGORY = 10
FEWEST_ROWS_OF_A_COUNTER = 10
MOST_LIST_ITEMS = 200
USES_OF_A_LIST_ITEM = 5

TIME_KINDS = (Kind.DATE, Kind.DATETIME, Kind.TIME)
_CODE_WORDS = frozenset({"id", "key", "code", "type", "no", "nr", "number", "zip"})
_SEPARATOR = re.compile(SEPARATOR)
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}[^\w\s]*(?!\S)")


def detect(database: Database) -> Meanings:
    """A key is at most a category or a date, so its spelling and order never reach a model."""
    meanings = {table.name: _own_meanings(database, table) for table in database.schema.tables}
    described = {
        table for table, columns in meanings.items() if PLAIN.intersection(columns.values())
    }
    for table in database.schema.tables:
        keys = database.declared.table(table.name).foreign_keys
        for column in table.columns:
            through = [key for key in keys if column.name in key.columns]
            if through and all(_names_parent(database, table, key, described) for key in through):
                values = database.frames[table.name][column.name].alias("value")
                meanings[table.name][column.name] = _category(values, column, Meaning.KEY)
        chosen = database.meanings.get(table.name, {})
        meanings[table.name] |= {
            name: chosen[name] for name in table.column_names if name in chosen
        }
    return meanings


def _own_meanings(database: Database, table: Table) -> dict[str, Meaning]:
    """The meaning of each column, with the foreign keys as mere keys."""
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
        values = database.frames[table.name][column.name].alias("value")
        if column.name in foreign:
            return Meaning.KEY
        if column.name not in identifying:
            return _attribute(values, column)
        if column.kind in TIME_KINDS and len(declared.primary_key) > 1:
            return Meaning.TIMESTAMP
        return _category(values, column, Meaning.KEY)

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
    if column.kind in (Kind.BINARY, Kind.GEOMETRY) or not _varies(values):
        return Meaning.OMITTED
    if column.kind in TIME_KINDS:
        return Meaning.TIMESTAMP
    if column.kind is Kind.TEXT:
        return _text(values.head(SAMPLE_ROWS), column)
    if is_named_as_code(column.name):
        return _category(values, column, Meaning.OMITTED)
    if column.kind is Kind.INTEGER:
        sample = values.head(SAMPLE_ROWS)
        known = present(sample)
        distinct = known.n_unique()
        if distinct <= min(MOST_INTEGER_CATEGORIES, len(known) / ROWS_PER_INTEGER_CATEGORY):
            return Meaning.CATEGORICAL
        if distinct == len(sample) >= FEWEST_ROWS_OF_A_COUNTER and _is_dense(present(values)):
            return Meaning.OMITTED  # A row number that nobody declared as a key.
    return Meaning.NUMERICAL


def _varies(values: pl.Series) -> bool:
    return values.head(64).n_unique() > 1 or values.n_unique() > 1


def _text(values: pl.Series, column: Column) -> Meaning:
    known = present(values)
    examples = known.unique(maintain_order=True).head(EXAMPLES).to_list()
    if column.sql_type.startswith("set(") or _holds_lists(known, examples, column):
        return Meaning.MULTIVALUED
    if _category(values, column, Meaning.TEXT) is Meaning.CATEGORICAL:
        return Meaning.CATEGORICAL
    # What lacks words, such as a serial number, would tell a language model only its spelling.
    is_prose = _mostly(_WORD, examples) and not is_named_as_code(column.name)
    return Meaning.TEXT if is_prose else Meaning.OMITTED


def _mostly(pattern: re.Pattern[str], texts: list[str]) -> bool:
    return 2 * sum(pattern.search(text, 0, 200) is not None for text in texts) > len(texts)


def _holds_lists(values: pl.Series, examples: list[str], column: Column) -> bool:
    """Whether the values are combinations of fewer, often used items."""
    if not _mostly(_SEPARATOR, examples):
        return False
    items = as_lists(values, column).explode()
    most = min(MOST_LIST_ITEMS, values.n_unique() - 1, len(items) / USES_OF_A_LIST_ITEM)
    return items.n_unique() <= most


def _category(values: pl.Series, column: Column, otherwise: Meaning) -> Meaning:
    """A category is shared by rows. Values that mostly stand alone are names or free text."""
    values = values.head(SAMPLE_ROWS)
    known = present(values)
    repeats = len(known) - known.n_unique()  # The rows that share a value are up to twice these.
    if not _varies(values) or not repeats or 4 * repeats < len(known):
        return otherwise
    is_shared = 2 * repeats >= len(known) or 2 * known.is_duplicated().sum() >= len(known)
    return Meaning.CATEGORICAL if is_shared else otherwise


def is_named_as_code(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return bool(words) and words[-1].lower() in _CODE_WORDS


def _is_dense(integers: pl.Series) -> bool:
    numbers = integers.cast(pl.Float64).to_numpy()
    return bool(numbers.max() - numbers.min() < 1.25 * len(numbers))
