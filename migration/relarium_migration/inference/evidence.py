"""Weighs the claim that one column refers to one key. A score of 1 is proof enough."""

from dataclasses import dataclass

from relarium_migration.inference.names import (
    Likeness,
    likeness_to_key,
    likeness_to_table,
    mentions,
)
from relarium_migration.inference.parents import Parent
from relarium_migration.inference.profile import Column, Form, Table

_FEW_ORPHANS = 0.9
_SOME_ORPHANS = 0.7
_MANY_ORPHANS = 0.5
_TELLING_VALUES = 5
_TELLING_SIZE = 10


@dataclass(frozen=True)
class Claim:
    table: Table
    column: Column
    is_identity: bool
    """The column identifies its own rows, or is named as if it did."""
    parent: Parent
    share: float
    """Of the column's distinct values, those that the key holds."""

    @property
    def coverage(self) -> float:
        """Of the key's values, those that the column holds."""
        repeats = self.column.distinct < self.column.filled / 2
        scale = 1 if repeats else self.table.rows / max(self.table.sampled, 1)
        return min(1, self.share * self.column.distinct * scale / max(self.parent.size, 1))


def likeness(claim: Claim) -> Likeness:
    name, parent = claim.column.name, claim.parent
    by_table = likeness_to_table(name, parent.table.words)
    by_key = likeness_to_key(name, parent.key.name)
    if parent.table is claim.table:
        if name.suggests_own(claim.table.words) and parent.is_primary:
            return Likeness.ROLE
        # A table's columns often repeat its name, so only a role before the name is a sign.
        has_role = Likeness.ROLE in (by_table, by_key) and name.stem[:1] != claim.table.words[:1]
        return Likeness.ROLE if has_role and parent.is_primary else Likeness.NONE
    if parent.is_primary:
        return max(by_table, by_key)
    if parent.key.name.is_marked:
        spelled_out = parent.key.form is Form.TEXT or mentions(name.words, parent.key.name.words)
        return max(by_key, by_table if spelled_out else Likeness.NONE)
    return by_table if by_table >= Likeness.ROLE else Likeness.NONE


def _is_distinctive(claim: Claim) -> bool:
    """Whether the key could hardly hold these values by chance, as 1, 2, 3… holds many."""
    column, key = claim.column, claim.parent.key
    if column.distinct < _TELLING_VALUES:
        telling = claim.share == 1 and (claim.coverage == 1 or column.low > 2)
        return column.form is key.form is Form.TEXT and column.distinct > 1 and telling
    if column.form is not key.form:
        return False
    if column.form is Form.NUMBER:
        span = key.high - key.low + 1
        is_sparse = claim.parent.size < span / 10 and column.high - column.low > span / 4
        is_remote = key.low > 10 * span and column.low >= key.low
        return is_sparse or is_remote
    return column.form is Form.TEXT and column.high > 1


def _by_values(claim: Claim) -> float:
    column, key = claim.column, claim.parent.key
    if _is_distinctive(claim):
        return 2 - _FEW_ORPHANS
    if not column.form is key.form is Form.NUMBER:
        return 0.3 + 0.2 * claim.coverage
    # A reference is spread over the whole key, where a count or a category stays at its low end.
    spread = min(1, (column.high - column.low + 1) / (key.high - key.low + 1))
    weight = 0.4 if claim.parent.size >= _TELLING_SIZE else 0.25
    return 0.15 + weight * (spread + claim.coverage)


def _shares_identity(claim: Claim, named: Likeness) -> bool:
    """Two tables that each count 1, 2, 3… include each other by chance."""
    if named >= Likeness.ROLE or _is_distinctive(claim):
        return True
    alike = claim.column.name.words == claim.parent.key.name.words or named >= Likeness.PART
    related = mentions(claim.table.words, claim.parent.table.words)
    return alike and related and claim.coverage == 1 and claim.table.rows >= _TELLING_SIZE


def _least_share(column: Column, named: Likeness) -> float:
    if named is Likeness.SAME and (column.form is Form.TEXT or column.name.is_id):
        return _MANY_ORPHANS
    return _SOME_ORPHANS if named >= Likeness.ROLE else _FEW_ORPHANS


def score(claim: Claim) -> float:
    column, parent, named = claim.column, claim.parent, likeness(claim)
    if column.form is Form.EMPTY:
        typed = column.dtype.is_numeric() <= parent.key.dtype.is_numeric()
        plain = column.name.is_marked and named >= Likeness.ROLE
        return 1 + named / 1000 if plain and typed and parent.is_primary else 0
    if claim.share < _least_share(column, named):
        return 0
    if column.form is Form.NUMBER and column.name.is_plural and not column.name.is_marked:
        return 0
    if not parent.is_primary and named < Likeness.ROLE:
        return 0
    if claim.is_identity and not _shares_identity(claim, named):
        return 0
    # Beside its own table's key, a column without repeats is more likely a copy of that key.
    unnamed_self = parent.table is claim.table and not named
    if unnamed_self and (is_circumstantial(claim) or column.distinct > 0.9 * column.filled):
        return 0
    total = named / 100 + _by_values(claim)
    if column.name.is_marked:
        total += 0.25 if column.name.is_id else 0.15
    elif column.form is Form.NUMBER and named < Likeness.ROLE and not _is_distinctive(claim):
        total -= 0.1
    return total - (1 - claim.share) - 0.1 * (not parent.is_primary)


def is_circumstantial(claim: Claim) -> bool:
    """Only the range of its numbers speaks for it."""
    return not likeness(claim) and not _is_distinctive(claim)


def affinity(claim: Claim) -> float:
    """Decides between tables that share a key, such as people and employees."""
    if claim.parent.table is claim.table or likeness(claim) < Likeness.ROLE:
        return 0
    words = claim.parent.table.words
    named = 0.1 + 0.01 * len(words) if mentions(claim.table.words, words) else 0
    return named + 0.05 * (claim.share == 1 and claim.coverage > 0.99)
