"""The columns that others might refer to, in order of precedence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relarium_migration.inference.names import Likeness
from relarium_migration.inference.primary import ownership
from relarium_migration.inference.profile import Column, Form, Table

_NEARLY_UNIQUE = 0.99
_TELLING_ROWS = 20


@dataclass(frozen=True)
class Parent:
    table: Table
    key: Column
    is_primary: bool
    ownership: Likeness

    @property
    def size(self) -> float:
        """The number of its values, sampled or not."""
        return self.key.distinct * self.table.rows / max(self.table.sampled, 1)


def precedence(table: Table) -> tuple[int, bool, int, int]:
    """Of tables that share a key, the hub sorts first.

    It has the most rows. Among equals it is a bare list of the keys or, lacking one, it says most
    about them, in words sooner than in measurements.
    """
    texts = sum(column.form is Form.TEXT for column in table.columns)
    return -table.rows, table.width > 1, -table.width, -texts


def _is_alternate_key(column: Column, table: Table) -> bool:
    if not column.filled or column.name.is_measure or column.form is Form.TIME:
        return False
    if column.name.is_marked:
        # In a small table, a reference to another is often unique by chance.
        telling = table.rows >= _TELLING_ROWS or ownership(column, table) > 0
        unique = telling and column.distinct >= _NEARLY_UNIQUE * column.filled >= table.sampled / 2
    else:
        unique = column.form is Form.TEXT and column.distinct == table.sampled
    return unique and (table.sampled == table.rows or table.is_key([column]))


def ranked_parents(
    tables: Sequence[Table], candidates: Mapping[str, Column | None]
) -> list[Parent]:
    parents = []
    for table in tables:
        for column in table.columns:
            is_primary = column is candidates[table.title]
            if is_primary or _is_alternate_key(column, table):
                parents.append(Parent(table, column, is_primary, ownership(column, table)))
    return sorted(parents, key=lambda p: (not p.is_primary, -p.ownership, precedence(p.table)))
