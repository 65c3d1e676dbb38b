"""Decides which assignments of a `SET` statement reach the server."""

from collections.abc import Sequence

from relarium_migration.dump.tokens import Token, join_list, split_list, words
from relarium_migration.notes import Notes

# These change what the dump's statements mean.
_KEPT = {
    "NAMES", "CHARACTER", "CHARSET", "CHARACTER_SET_CLIENT", "CHARACTER_SET_CONNECTION",
    "COLLATION_CONNECTION", "SQL_MODE", "TIME_ZONE", "TIMESTAMP", "INSERT_ID",
    "AUTO_INCREMENT_INCREMENT", "AUTO_INCREMENT_OFFSET", "FOREIGN_KEY_CHECKS",
    "GROUP_CONCAT_MAX_LEN", "LC_TIME_NAMES", "MAX_RECURSIVE_ITERATIONS",
    "SYSTEM_VERSIONING_INSERT_HISTORY",
}  # fmt: skip
# The loader decides these, since a dump's choice could lose rows or hide a warning.
_OVERRULED = {
    "UNIQUE_CHECKS",
    "AUTOCOMMIT",
    "SQL_NOTES",
    "NOTE_VERBOSITY",
    "CHARACTER_SET_RESULTS",
    "CHECK_CONSTRAINT_CHECKS",
    "INNODB_STRICT_MODE",
}
_SESSION = {"SESSION", "LOCAL", "@@SESSION", "@@LOCAL", "."}
_SERVER = {"GLOBAL", "@@GLOBAL", "PERSIST", "@@PERSIST", "PERSIST_ONLY"}


def safe_assignments(tokens: Sequence[Token], notes: Notes) -> list[Token]:
    """The statement with only its harmless assignments; empty if it has none."""
    kept = []
    for part in filter(None, split_list(tokens[1:])):
        spelled = words(part)
        name = next((t.name.upper() for t in part if t.word not in _SESSION | _SERVER), "")
        is_users = name.startswith("@") and not name.startswith("@@")
        name = name.removeprefix("@@")
        if spelled[0] in _SERVER:
            notes.add("Server settings left out", name.lower())
        elif is_users or name in _KEPT:
            kept.append(part)
        elif name not in _OVERRULED:
            notes.add("Server settings left out", name.lower())
    return [tokens[0], *join_list(kept)] if kept else []
