"""Gives each column at most one parent."""

from collections.abc import Collection, Mapping, Sequence

from relarium_migration.inference.evidence import Claim, affinity, score
from relarium_migration.inference.inclusion import Probes
from relarium_migration.inference.names import Likeness, likeness_to_table
from relarium_migration.inference.parents import Parent, ranked_parents
from relarium_migration.inference.profile import Column, Form, Table

_MARGIN = 0.04
"""What a later parent must gain on an earlier one, so that precedence settles near ties."""


def single_references(
    tables: Sequence[Table],
    candidates: Mapping[str, Column | None],
    declared: Collection[tuple[Column, Column]],
) -> dict[Column, Column]:
    """The key that each column refers to. `declared` has the pairs that are known already."""
    children = {
        column: table
        for table in tables
        if table.declared.foreign_keys is None
        for column in table.columns
        if not column.name.is_measure
    }
    if not children:
        return {}
    probes = Probes(list(children))
    empty = dict.fromkeys((column for column in children if column.form is Form.EMPTY), 0.0)
    parents = ranked_parents(tables, candidates)
    earlier: set[Column] = set()
    own = {parent.key: parent for parent in parents}
    best: dict[Column, tuple[float, Column]] = {}
    for parent in parents:
        earlier.add(parent.key)
        for column, share in (empty | probes.shares_in(parent.table, parent.key)).items():
            if (parent.key, column) in declared:
                continue
            if column in own and not _may_refer(own[column], parent, column in earlier):
                continue
            is_primary = column is candidates[column.table]
            claim = Claim(children[column], column, is_primary, parent, share)
            if (points := score(claim)) >= 1:
                points += affinity(claim)
                if points > best.get(column, (0,))[0] + _MARGIN:
                    best[column] = points, parent.key
    return {column: key for column, (_, key) in best.items()}


def _may_refer(child: Parent, parent: Parent, outranks: bool) -> bool:
    """Keys refer only upward in precedence, which gives one-to-one tables a direction."""
    if parent.is_primary and not child.is_primary:
        return True
    named_after_own = likeness_to_table(child.key.name, child.table.words) is Likeness.SAME
    return not outranks and not (child.is_primary and named_after_own)
