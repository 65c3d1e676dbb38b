"""The joins that lead away from the target table."""

from collections.abc import Iterator
from dataclasses import dataclass

from relarium.schema import Schema, Table
from relarium.task import Target


@dataclass(frozen=True)
class Join:
    """A foreign key, followed in either direction."""

    source: Table
    source_columns: tuple[str, ...]
    table: Table
    columns: tuple[str, ...]
    to_children: bool

    def __str__(self) -> str:
        return f"{self.table.name} (on {', '.join(self.columns)})"


def joins_from(schema: Schema, source: Table, target: Target) -> Iterator[Join]:
    """Each join once.

    None enters the target table, since the labels of other rows are fair inputs. None uses the
    target column, since whatever lies beyond it would look like a copy.
    """
    tables = {table.name: table for table in schema.tables}
    joins = [
        Join(source, key.columns, tables[key.parent], key.parent_columns, to_children=False)
        for key in source.foreign_keys
        if key.parent in tables
    ] + [
        Join(source, key.parent_columns, table, key.columns, to_children=True)
        for table in schema.tables
        for key in table.foreign_keys
        if key.parent == source.name
    ]
    for join in dict.fromkeys(joins):
        uses_target = source.name == target.table and target.column in join.source_columns
        whole = {*join.source_columns} <= {*source.column_names} and {*join.columns} <= {
            *join.table.column_names
        }
        if whole and not uses_target and join.table.name != target.table:
            yield join


def key_columns(table: Table) -> set[str]:
    return {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
