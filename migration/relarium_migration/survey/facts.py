"""The facts by which the CTU site lets its users search."""

from collections import Counter

from relarium.profile import Profile
from relarium.records import Facts
from relarium.schema import Column, Kind, Schema


def gather_facts(schema: Schema, profile: Profile) -> Facts:
    kinds = Counter(_family(column) for table in schema.tables for column in table.columns)
    keys = [(table.name, key) for table in schema.tables for key in table.foreign_keys]
    return Facts(
        row_max=max(table.rows or 0 for table in schema.tables),
        null_count=sum(c.nulls for table in profile.tables.values() for c in table.values()),
        column_count=kinds.total(),
        geo_count=kinds["geo"],
        date_count=kinds["date"],
        lob_count=kinds["lob"],
        string_count=kinds["string"],
        numeric_count=kinds["numeric"],
        primary_key_count=sum(bool(table.primary_key) for table in schema.tables),
        foreign_key_count=len(keys),
        composite_foreign_key_count=sum(len(key.columns) > 1 for _, key in keys),
        self_referencing_table_count=len({name for name, key in keys if key.parent == name}),
        has_loop=_has_loop([(name, key.parent) for name, key in keys]),
    )


def _family(column: Column) -> str:
    if column.kind is Kind.GEOMETRY:
        return "geo"
    if column.kind in (Kind.DATE, Kind.DATETIME, Kind.TIME) or column.sql_type.startswith("year"):
        return "date"
    if column.kind is Kind.BINARY or column.sql_type.endswith("text"):
        return "lob"
    return "numeric" if column.kind.is_numeric else "string"


def _has_loop(links: list[tuple[str, str]]) -> bool:
    """Whether some table can be reached from another in two ways, along keys in any direction."""
    groups: dict[str, set[str]] = {}
    for child, parent in links:
        ours, theirs = groups.setdefault(child, {child}), groups.setdefault(parent, {parent})
        if ours is theirs:
            return True
        ours |= theirs
        groups.update(dict.fromkeys(theirs, ours))
    return False
