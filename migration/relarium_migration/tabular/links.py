"""Foreign keys, and the groups of columns that they tie together."""

from collections.abc import Iterable
from dataclasses import dataclass

from relarium_migration.schema_file import SchemaFile

Place = tuple[str, str]
"""A table and one of its columns."""


@dataclass(frozen=True)
class Link:
    child: str
    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]

    def __str__(self) -> str:
        own, theirs = ", ".join(self.columns), ", ".join(self.parent_columns)
        return f"{self.child}({own}) → {self.parent}({theirs})"


def links_of(keys: SchemaFile) -> list[Link]:
    found = (
        Link(
            table,
            key.columns,
            key.parent,
            key.parent_columns or keys.table(key.parent).primary_key or (),
        )
        for table, entry in keys.tables.items()
        for key in entry.foreign_keys or ()
    )
    return list(dict.fromkeys(found))


def tied_columns(links: Iterable[Link], tables: Iterable[str]) -> list[list[Place]]:
    """Each group needs one type. A parent that is not among `tables` is in none."""
    present = set(tables)
    groups: list[set[Place]] = []
    for link in links:
        for own, theirs in zip(link.columns, link.parent_columns, strict=True):
            ends = {(link.child, own), (link.parent, theirs)}
            ends = {place for place in ends if place[0] in present}
            touched = [group for group in groups if group & ends]
            groups = [group for group in groups if not group & ends] + [ends.union(*touched)]
    return [sorted(group) for group in groups]
