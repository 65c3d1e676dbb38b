"""Gives each column at most one parent."""

from collections.abc import Collection, Mapping, Sequence

from relarium_migration.inference.evidence import Claim, affinity, is_circumstantial, score
from relarium_migration.inference.inclusion import Probes
from relarium_migration.inference.names import Likeness, likeness_to_table
from relarium_migration.inference.parents import Parent, ranked_parents
from relarium_migration.inference.primary import ownership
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
    identities = {
        column
        for column, table in children.items()
        if column is candidates[table.title]
        or (column.name.is_marked and ownership(column, table) is Likeness.SAME)
    }
    claims: dict[Column, list[Claim]] = {}
    for parent in parents:
        earlier.add(parent.key)
        for column, share in (empty | probes.shares_in(parent.table, parent.key)).items():
            if (parent.key, column) in declared:
                continue
            if column in own and not _may_refer(own[column], parent, column in earlier):
                continue
            claim = Claim(children[column], column, column in identities, parent, share)
            if score(claim) >= 1:
                claims.setdefault(column, []).append(claim)
    best = {column: _strongest(rivals) for column, rivals in claims.items()}

    def is_guess(claim: Claim) -> bool:
        """Its numbers fit unrelated tables as well."""
        rivals = [rival for rival in claims[claim.column] if rival.parent.key not in best]
        return is_circumstantial(claim) and any(rival is not claim for rival in rivals)

    return {column: claim.parent.key for column, claim in best.items() if not is_guess(claim)}


def _strongest(claims: Sequence[Claim]) -> Claim:
    points = [score(claim) + affinity(claim) for claim in claims]
    least = max(points) - _MARGIN
    return next(claim for claim, its in zip(claims, points, strict=True) if its >= least)


def _may_refer(child: Parent, parent: Parent, outranks: bool) -> bool:
    """Keys refer only upward in precedence, which gives one-to-one tables a direction."""
    if parent.is_primary and not child.is_primary:
        return True
    named_after_own = likeness_to_table(child.key.name, child.table.words) is Likeness.SAME
    return not outranks and not (child.is_primary and named_after_own)
