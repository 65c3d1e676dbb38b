"""Cuts a statement into tokens, so that a rewrite can never touch the inside of a string."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from relarium_migration.dump.statements import Statement, string_pattern, unquote

# MariaDB passes over comments meant for these versions, which only MySQL has.
_MYSQL_ONLY = range(50700, 100000)


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    gap: str = " "
    """The white space before it."""

    @property
    def word(self) -> str:
        """For comparing with keywords. A quoted token keeps its quotes, so it equals none."""
        return self.text.upper()

    @property
    def name(self) -> str:
        return unquote(self.text)


@cache
def _lexer(backslash_escapes: bool) -> re.Pattern[str]:
    return re.compile(
        r"(?P<space>\s+)|(?P<open>/\*M?!(?P<version>\d{5,6})?)|(?P<close>\*/)"
        r"|(?P<comment>(?:#|--(?=\s))[^\n]*|/\*.*?\*/)"
        rf"|(?P<token>(?:{string_pattern(backslash_escapes).decode()})+|(?:`[^`]*`)+"
        r"|@{0,2}[\w$\x80-\U0010ffff]+|.)",
        re.S | re.A,
    )


def tokenize(statement: Statement, server_version: int) -> list[Token]:
    """The tokens that the server would act on: version comments are opened or dropped here."""
    text, lexer = decode(statement.text), _lexer(statement.backslash_escapes)
    tokens, gap, at, is_inside = [], "", 0, False
    while match := lexer.match(text, at):
        at = match.end()
        if match["token"]:
            tokens.append(Token(match[0], gap))
            gap = ""
        elif match["open"]:
            version = int(match["version"] or 0)
            if version > server_version or (version in _MYSQL_ONLY and "M" not in match[0]):
                end = text.find("*/", at)
                at = len(text) if end < 0 else end + 2
            else:
                is_inside = True
            gap += " "
        elif match["close"] and not is_inside:  # A star that a comment follows.
            tokens.append(Token("*", gap))
            gap, at = "", at - 1
        else:
            is_inside &= not match["close"]
            gap += match["space"] or " "
    return tokens


def decode(text: bytes) -> str:
    """Bytes that are not UTF-8 come back unchanged from `render`."""
    return text.decode(errors="surrogateescape")


def render(tokens: Iterable[Token]) -> bytes:
    return "".join(token.gap + token.text for token in tokens).encode(errors="surrogateescape")


def words(tokens: Sequence[Token]) -> list[str]:
    return [token.word for token in tokens]


def split_list(tokens: Sequence[Token]) -> list[list[Token]]:
    """The parts between the commas that no parenthesis encloses."""
    parts: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def join_list(parts: Iterable[Sequence[Token]]) -> list[Token]:
    return [token for part in parts for token in (Token(",", ""), *part)][1:]


def closing(tokens: Sequence[Token], opening: int) -> int:
    """Where the parenthesis at `opening` closes, or the end if it never does."""
    depth = 0
    for at in range(opening, len(tokens)):
        depth += (tokens[at].text == "(") - (tokens[at].text == ")")
        if depth == 0:
            return at
    return len(tokens)
