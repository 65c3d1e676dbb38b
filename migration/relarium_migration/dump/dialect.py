"""Rewrites definitions that MySQL, or an old server, wrote, into ones that MariaDB can keep."""

import re
from collections.abc import Sequence

from relarium_migration.dump.errors import DumpError
from relarium_migration.dump.tokens import Token, closing, join_list, split_list, words
from relarium_migration.notes import Notes

_MYSQL_COLLATION = re.compile(r"utf8mb4_(?:(\w+)_)?0900_(ai_ci|as_ci|as_cs|bin)(?:_ks)?", re.I)
_LANGUAGES = {
    "cs": "czech", "da": "danish", "de_pb": "german2", "eo": "esperanto", "es": "spanish",
    "es_trad": "spanish2", "et": "estonian", "gl": "spanish", "hr": "croatian", "hu": "hungarian",
    "is": "icelandic", "la": "roman", "lt": "lithuanian", "lv": "latvian", "nb": "danish",
    "nn": "danish", "pl": "polish", "ro": "romanian", "sk": "slovak", "sl": "slovenian",
    "sv": "swedish", "tr": "turkish", "vi": "vietnamese",
}  # fmt: skip
_MYSQL_FUNCTIONS = {"REGEXP_LIKE", "UUID_TO_BIN", "BIN_TO_UUID", "IS_UUID", "JSON_SCHEMA_VALID"}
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
            language, strength = _LANGUAGES.get((match[1] or "").lower()), match[2].lower()
            parts = ["utf8mb4", "uca1400" * (strength != "bin"), language, "nopad", strength]
            ours = "_".join(filter(None, parts))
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
        return _portable_column(part, table, notes)
    start = spelled.index("(")
    end = closing(part, start)
    if any(words(piece[:1]) == ["("] for piece in split_list(part[start + 1 : end])):
        notes.add("Indexes on expressions left out", table)
        return []
    if "PARSER" in spelled[end:]:
        notes.add("Full-text parsers left out", table)
        return part[: end + 1]
    return [*part[:end], *(t for t in part[end:] if t.word not in ("VISIBLE", "INVISIBLE"))]


def _portable_column(part: list[Token], table: str, notes: Notes) -> list[Token]:
    """A column or a constraint."""
    spelled = words(part)
    if _MYSQL_FUNCTIONS.intersection(spelled):
        if spelled[0] in ("CONSTRAINT", "CHECK"):
            notes.add("Checks that only MySQL can make, left out", table)
            return []
        if "DEFAULT" in spelled:
            notes.add("Defaults that only MySQL can compute, left out", f"{table}.{part[0].name}")
            start = spelled.index("DEFAULT")
            return [*part[:start], *part[closing(part, start + 1) + 1 :]]
    if spelled[1:2] == ["GEOMCOLLECTION"]:
        return [part[0], Token("geometrycollection"), *part[2:]]
    if spelled[1:3] == ["VECTOR", "("]:
        notes.add("Vectors stored as bytes", f"{table}.{part[0].name}")
        return [part[0], Token("blob"), *part[closing(part, 2) + 1 :]]
    for at, word in enumerate(spelled):  # MariaDB has no such rule for a generated column.
        if word in ("STORED", "VIRTUAL") and spelled[at - 1 : at + 3 : 2] == [")", "NOT"]:
            return [*part[: at + 1], *part[at + 3 :]]
    return part
