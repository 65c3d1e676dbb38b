"""Rewrites definitions that MySQL, or an old server, wrote, into ones that MariaDB can keep."""

import re
from collections.abc import Sequence

from relarium_migration.dump.errors import DumpError
from relarium_migration.dump.tokens import Token, closing, join_list, split_list, words
from relarium_migration.notes import Notes

_MYSQL_COLLATION = re.compile(r"utf8mb4_(?:\w+_)?0900_(ai_ci|as_ci|as_cs|bin)(?:_ks)?", re.I)
_DURABLE_ENGINES = {"INNODB", "MYISAM", "ARIA"}
_REMOTE_ENGINES = {"FEDERATED", "CONNECT", "SPIDER", "MERGE", "MRG_MYISAM"}
_STORAGE_OPTIONS = {"DIRECTORY", "TABLESPACE", "ENCRYPTION", "ENCRYPTED", "COMPRESSION"}
_INDEXES = {"KEY", "INDEX", "UNIQUE", "FULLTEXT", "SPATIAL"}


def known_collations(tokens: Sequence[Token], notes: Notes) -> list[Token]:
    result = list(tokens)
    for at, token in enumerate(tokens):
        before = {earlier.word for earlier in tokens[max(at - 2, 0) : at]}
        is_named = bool(before & {"COLLATE", "COLLATION_CONNECTION"})
        if is_named and (match := _MYSQL_COLLATION.fullmatch(token.name)):
            strength = match[1].lower()
            ours = "utf8mb4_nopad_bin" if strength == "bin" else f"utf8mb4_uca1400_nopad_{strength}"
            notes.add("Collations replaced", f"{token.name} by {ours}")
            result[at] = Token(ours, token.gap)
    return result


def portable_table(tokens: Sequence[Token], table: str, notes: Notes) -> list[Token]:
    """A `CREATE TABLE` that MariaDB accepts, and that keeps its rows in the data folder."""
    if "(" not in words(tokens):
        return portable_options(tokens, table, notes)
    start = words(tokens).index("(")
    end = closing(tokens, start)
    definitions = split_list(tokens[start + 1 : end])
    kept = filter(None, (_portable_definition(part, table, notes) for part in definitions))
    return [
        *portable_options(tokens[: start + 1], table, notes),
        *join_list(kept),
        *portable_options(tokens[end:], table, notes),
    ]


def portable_options(tokens: Sequence[Token], table: str, notes: Notes) -> list[Token]:
    result: list[Token] = []
    at = 0
    while at < len(tokens):
        token = tokens[at]
        if token.word == "SELECT":
            return [*result, *tokens[at:]]
        has_equals = words(tokens[at + 1 : at + 2]) == ["="]
        value = at + 1 + has_equals
        is_option = value < len(tokens) and (has_equals or token.word == "TABLESPACE")
        if is_option and token.word in ("ENGINE", "TYPE"):
            result += [Token("ENGINE="), Token(_durable_engine(tokens[value], table, notes), "")]
            at = value + 1
        elif is_option and token.word in _STORAGE_OPTIONS:
            notes.add("Storage options left out", f"{token.word} of {table}")
            if token.word == "DIRECTORY" and result:
                result.pop()  # DATA or INDEX
            at = value + 1
        else:
            result.append(token)
            at += 1
    return result


def _durable_engine(engine: Token, table: str, notes: Notes) -> str:
    if engine.name.upper() in _REMOTE_ENGINES:
        raise DumpError(f"the rows of a {engine.name} table are not in the dump.", table=table)
    if engine.name.upper() in _DURABLE_ENGINES:
        return engine.name
    notes.add("Engines replaced by InnoDB", f"{engine.name} of {table}")
    return "InnoDB"


def _portable_definition(part: list[Token], table: str, notes: Notes) -> list[Token]:
    spelled = words(part)
    if not part or spelled[0] not in _INDEXES or "(" not in spelled:
        return part
    start = spelled.index("(")
    end = closing(part, start)
    if any(words(piece[:1]) == ["("] for piece in split_list(part[start + 1 : end])):
        notes.add("Indexes on expressions left out", table)
        return []
    if "PARSER" in spelled[end:]:
        notes.add("Full-text parsers left out", table)
        return part[: end + 1]
    return [*part[:end], *(t for t in part[end:] if t.word not in ("VISIBLE", "INVISIBLE"))]
