"""Foreign keys on the target column, which the schema alone reveals."""

from collections.abc import Iterator

from relarium.schema import ForeignKey, Kind, Schema
from relarium.task import Finding, Hidden, LeakKind, Target


def find_references(schema: Schema, target: Target) -> Iterator[Finding]:
    for table in schema.tables:
        for key in table.foreign_keys:
            for column, parent_column in zip(key.columns, key.parent_columns, strict=True):
                if (table.name, column) == (target.table, target.column):
                    yield _to_parent(schema, target, key, parent_column)
                elif (key.parent, parent_column) == (target.table, target.column):
                    place = Hidden(table=table.name, column=column)
                    yield Finding(
                        kind=LeakKind.FOREIGN_KEY,
                        places=(place,),
                        evidence=f"{place} is a foreign key to {target}, so it repeats its values.",
                        hides=(place,),
                    )


def _to_parent(schema: Schema, target: Target, key: ForeignKey, column: str) -> Finding:
    place = Hidden(table=key.parent, column=column)
    evidence = f"{target} is a foreign key to {place}, so a row's link to that table is its label."
    hides: tuple[Hidden, ...] = ()
    if _only_lists_classes(schema, target, key):
        rows = schema.table(key.parent).rows
        evidence += f" {key.parent} only lists the {f'{rows:,} ' if rows else ''}possible values."
        hides = (Hidden(table=key.parent),)
    return Finding(kind=LeakKind.FOREIGN_KEY, places=(place,), evidence=evidence, hides=hides)


def _only_lists_classes(schema: Schema, target: Target, key: ForeignKey) -> bool:
    """Whether the parent holds the values, at most a name for each, and serves no other column."""
    if key.parent not in schema.table_names or key.parent == target.table:
        return False
    parent = schema.table(key.parent)
    others = [column.kind for column in parent.columns if column.name not in key.parent_columns]
    users = {
        (table.name, other.columns)
        for table in schema.tables
        for other in table.foreign_keys
        if other.parent == parent.name
    }
    alone = users == {(target.table, (target.column,))} and not parent.foreign_keys
    return alone and others in ([], [Kind.TEXT])
