"""Names what a statement does and to what, from its first few tokens."""

from collections.abc import Sequence
from dataclasses import dataclass

from relarium_migration.dump.tokens import Token, words

_NOUNS = {
    "DATABASE", "SCHEMA", "TABLE", "TABLES", "VIEW", "INDEX", "TRIGGER", "FUNCTION", "PROCEDURE",
    "PACKAGE", "EVENT", "SEQUENCE", "USER", "ROLE", "SERVER", "TABLESPACE",
}  # fmt: skip
_SYNONYMS = {"SCHEMA": "DATABASE", "TABLES": "TABLE"}
_BEFORE_NAME = {
    "IF", "NOT", "EXISTS", "INTO", "FROM", "IGNORE", "LOW_PRIORITY", "DELAYED", "TABLE", "BODY",
}  # fmt: skip


@dataclass(frozen=True)
class Command:
    tokens: list[Token]
    """Without a DEFINER clause, which names an account that this server lacks."""
    verb: str
    noun: str = ""
    """What a CREATE, ALTER or DROP acts on."""
    name: str = ""
    qualifier: str | None = None
    rest: int = 0
    """Where the tokens after the name begin."""


def parse_command(tokens: Sequence[Token]) -> Command:
    spelled = words(tokens)
    verb, noun, at = spelled[0], "", 1
    if verb in ("CREATE", "ALTER", "DROP", "RENAME"):
        at = next((i for i, word in enumerate(spelled) if word in _NOUNS), len(spelled))
        if "DEFINER" in spelled[:at] and spelled[spelled.index("DEFINER") - 1] != "SECURITY":
            start = spelled.index("DEFINER")
            # The account's own name may be a noun, as in user@localhost.
            ends = ("SQL", "AGGREGATE", *_NOUNS)
            end = next((i for i in range(start + 3, len(spelled)) if spelled[i] in ends), at)
            return parse_command([*tokens[:start], *tokens[max(end, start + 1) :]])
        if at < len(spelled):
            noun = _SYNONYMS.get(spelled[at], spelled[at])
        at += 1
    while at < len(spelled) - 1 and spelled[at] in _BEFORE_NAME:
        at += 1
    if at >= len(spelled):
        return Command(list(tokens), verb, noun)
    if spelled[at + 1 : at + 2] == ["."] and at + 2 < len(spelled):
        return Command(list(tokens), verb, noun, tokens[at + 2].name, tokens[at].name, at + 3)
    return Command(list(tokens), verb, noun, tokens[at].name, None, at + 1)
