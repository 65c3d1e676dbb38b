"""The part of a database that a task lets a model see, before any row is read."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from relarium.schema import Column, ForeignKey, Kind, Schema
from relarium.task import Task, visible_schema
from relarium_learner.data.meaning import Meanings

DATES = (Kind.DATE, Kind.DATETIME)


@dataclass(frozen=True)
class End:
    """One side of a foreign key."""

    child: str
    key: ForeignKey
    is_parent: bool

    @property
    def table(self) -> str:
        return self.key.parent if self.is_parent else self.child

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key.parent_columns if self.is_parent else self.key.columns

    @property
    def other(self) -> Self:
        return replace(self, is_parent=not self.is_parent)


@dataclass(frozen=True)
class View:
    task: Task
    declared: Schema
    meanings: Meanings

    @cached_property
    def schema(self) -> Schema:
        return visible_schema(self.declared, self.task)

    @property
    def target(self) -> str:
        return self.task.target.table

    @property
    def is_temporal(self) -> bool:
        return bool(self.task.times)

    @property
    def is_dated(self) -> bool:
        """As `Timeline.is_dated`."""
        time = self.time(self.target)
        return time is not None and time.kind in DATES

    def column(self, table: str, name: str) -> Column:
        return self.declared.table(table).column(name)

    def time(self, table: str) -> Column | None:
        return self.column(table, self.task.times[table]) if table in self.task.times else None

    def keys(self, child: str) -> list[End]:
        return [End(child, key, False) for key in self.schema.table(child).foreign_keys]

    def ends(self, table: str) -> list[End]:
        keys = [end for child in self.schema.table_names for end in self.keys(child)]
        return [end for key in keys for end in (key, key.other) if end.table == table]

    def inputs(self, table: str) -> list[Column]:
        """The visible columns, less the bytes and shapes that no model would read."""
        wanted = {name for end in self.ends(table) for name in end.columns}
        wanted |= set(self.declared.table(table).primary_key)
        wanted |= {name for name, m in self.meanings.get(table, {}).items() if m.is_feature}
        return [
            column
            for column in self.schema.table(table).columns
            if column.name in wanted or column.kind not in (Kind.BINARY, Kind.GEOMETRY)
        ]

    def primary_key(self, table: str) -> tuple[str, ...]:
        if table != self.target:
            return self.schema.table(table).primary_key
        key = self.task.key_source
        return key if key == self.declared.table(table).primary_key else ()

    def identity(self, table: str) -> list[Column]:
        """Rows that are equal in these columns are equal to a model."""
        if key := self.primary_key(table):
            return [self.column(table, name) for name in key]
        return [*self.inputs(table), *filter(None, [self.time(table)])]
