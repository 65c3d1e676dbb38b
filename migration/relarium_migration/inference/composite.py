"""Finds the references to primary keys of several columns."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product

from relarium_migration.inference.inclusion import tuple_probes, tuple_shares
from relarium_migration.inference.names import Likeness, likeness_to_table, mentions
from relarium_migration.inference.parents import precedence
from relarium_migration.inference.primary import ownership
from relarium_migration.inference.profile import Column, Form, Table

Key = tuple[Column, ...]

_MOST_PAIRINGS = 4
_MOST_PARENTS = 8
_FEW_ORPHANS = 0.95
_TELLING_ROWS = 3


def composite_references(
    tables: Sequence[Table], keys: Mapping[str, Key], singles: Mapping[Column, Column]
) -> dict[Key, Key]:
    """The primary key that each group of columns refers to."""
    ranked = sorted(tables, key=precedence)
    found: dict[frozenset[Column], tuple[Key, Key]] = {}
    tried: dict[frozenset[Column], int] = {}
    for rank, parent in enumerate(ranked):
        key = keys[parent.title]
        # A long key with no part of its own belongs to a list of facts, which nothing refers to.
        if len(key) < 2 or (len(key) > 2 and not any(ownership(part, parent) for part in key)):
            continue
        claims = []
        for its_rank, table in enumerate(ranked):
            if table is parent or table.declared.foreign_keys is not None:
                continue
            for columns in _pairings(table, parent, key, singles):
                group = frozenset(columns)
                is_hub = its_rank < rank and group == set(keys[table.title])
                if not is_hub and group not in found and tried.get(group, 0) < _MOST_PARENTS:
                    tried[group] = tried.get(group, 0) + 1
                    claims.append((columns, tuple_probes(table, columns)))
        shares = tuple_shares(parent, key, [probes for _, probes in claims]) if claims else []
        # Two lists of facts about the same things overlap widely without referring to each other.
        is_borrowed = all(part in singles or part.name.is_ordinal for part in key)
        least = 1 if is_borrowed else _FEW_ORPHANS
        for (columns, probes), share in zip(claims, shares, strict=True):
            if share >= least and len(probes) >= _TELLING_ROWS:
                found.setdefault(frozenset(columns), (columns, key))
    return dict(found.values())


def _pairings(
    table: Table, parent: Table, key: Key, singles: Mapping[Column, Column]
) -> Iterator[Key]:
    def matches(column: Column, part: Column) -> bool:
        if column.form is Form.EMPTY:
            return False
        if part in singles and column in singles:
            return singles[part] is singles[column]
        names_parent = likeness_to_table(column.name, parent.words) >= Likeness.ROLE
        if part.name.is_generic and names_parent:
            return column.form is Form.TEXT or column.name.is_marked
        return column.title == part.title or (
            not part.name.is_generic and mentions(column.name.words, part.name.words)
        )

    options = []
    for part in key:
        found = [column for column in table.columns if matches(column, part)]
        if not found:
            return iter(())
        options.append(sorted(found, key=lambda column: column.title != part.title))
    pairings = islice(product(*options), _MOST_PAIRINGS**2)
    return islice((p for p in pairings if len(set(p)) == len(p)), _MOST_PAIRINGS)
