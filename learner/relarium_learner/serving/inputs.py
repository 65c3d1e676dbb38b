"""Reads from a database what a saved model needs, in the types that it was trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from relarium.errors import RelariumError, first_few
from relarium.keys import parse_values
from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium.sql.live import LiveDatabase
from relarium.sql.read import frame_type
from relarium.task import visible_schema
from relarium_learner.serving.card import ModelCard


def needed_schema(card: ModelCard) -> Schema:
    """The part of the training database that predictions depend on. It lacks the target."""
    task, codebook = card.task, card.codebook
    names = {
        code.name: {name for field in code.fields().values() for name in field}
        for code in codebook.tables
    }
    names[task.target.table] |= set(task.key_source)
    keys = {(link.child, link.key) for link in codebook.links}
    if task.times:
        keys |= _dating_keys(visible_schema(card.database, task), set(names))
    for child, key in keys:
        names.setdefault(child, set()).update(key.columns)
        names.setdefault(key.parent, set()).update(key.parent_columns)
    for table in names.keys() & task.times.keys():
        names[table].add(task.times[table])
    tables = (
        Table(
            name=table.name,
            columns=tuple(column for column in table.columns if column.name in names[table.name]),
            primary_key=table.primary_key * (set(table.primary_key) <= names[table.name]),
            foreign_keys=tuple(key for key in table.foreign_keys if (table.name, key) in keys),
        )
        for table in card.database.tables
        if table.name in names
    )
    return Schema(tables=tuple(tables))


def _dating_keys(visible: Schema, tables: set[str]) -> set[tuple[str, ForeignKey]]:
    """An undated row takes the time of its parents, however far those are from the target."""
    keys = {(name, key) for name in tables for key in visible.table(name).foreign_keys}
    above = {key.parent for _, key in keys} - tables
    return _dating_keys(visible, tables | above) if above else keys


def check_schema(needed: Schema, database: LiveDatabase) -> None:
    """Other tables and columns do no harm, and the keys are those of training."""
    if faults := list(_absences(needed, database.schema)):
        raise RelariumError(
            f"{database.name} does not fit the model: it lacks {first_few(faults, 20)}. "
            "Restore those, or train again."
        )


def _absences(needed: Schema, found: Schema) -> Iterator[str]:
    for table in needed.tables:
        if table.name not in found.table_names:
            yield f"the table {table.name}{_twin(table.name, found.table_names)}"
            continue
        present = found.table(table.name).column_names
        for name in table.column_names:
            if name not in present:
                yield f"the column {table.name}.{name}{_twin(name, present)}"


def _twin(name: str, present: Sequence[str]) -> str:
    return next((f" (but has {other})" for other in present if other.lower() == name.lower()), "")


@dataclass(frozen=True)
class ConformingReader:
    """A `problem.Reader`. A category's name and a key depend on their column's type."""

    card: ModelCard
    database: LiveDatabase

    def __call__(
        self, table: Table, names: Sequence[str], as_found: Sequence[str] = ()
    ) -> pl.DataFrame:
        found = self.database.schema.table(table.name)
        rows = self.database.read(found, [*names, *as_found])
        conformed = (self._conformed(rows[name], table, found.column(name)) for name in names)
        return pl.DataFrame([*conformed, *(rows[name] for name in as_found)])

    def _conformed(self, values: pl.Series, table: Table, found: Column) -> pl.Series:
        trained = table.column(found.name)
        wanted, values = frame_type(trained), values.alias("values")
        if values.dtype == wanted or self._is_measure(table, trained, found):
            return values.alias(found.name)
        cast = _cast(values, found.kind, trained.kind, wanted)
        if len(lost := values.filter(values.is_not_null() & cast.is_null())):
            raise RelariumError(
                f"{self.database.name} does not fit the model. {table.name}.{found.name} held "
                f"{trained.kind} values in training, and now holds {str(lost[0])[:40]!r} "
                f"({found.kind}). Convert the column, or train again."
            )
        return cast.alias(found.name)

    def _is_measure(self, table: Table, trained: Column, found: Column) -> bool:
        """Whether the column is a number to the model, and so may gain or lose digits."""
        codes = (code for code in self.card.codebook.tables if code.name == table.name)
        task = self.card.task
        is_key = table.name == task.target.table and found.name in task.key_source
        is_number = any(found.name in code.numbers for code in codes)
        return is_number and trained.kind.is_numeric and found.kind.is_numeric and not is_key


def _cast(values: pl.Series, found: Kind, trained: Kind, wanted: pl.DataType) -> pl.Series:
    """NULL where a value has no equal in the wanted type."""
    dates = (Kind.DATE, Kind.DATETIME)
    if found is Kind.TEXT and trained is not Kind.BINARY:
        return parse_values(values, wanted)
    if found.is_numeric and trained is Kind.INTEGER:
        return parse_values(values.cast(pl.String), wanted)
    if (
        (found.is_numeric and trained.is_numeric)
        or (found in dates and trained in dates)
        or (trained is Kind.TEXT and found is not Kind.BINARY)
    ):
        return values.cast(wanted, strict=False)
    return pl.repeat(None, len(values), dtype=wanted, eager=True)
