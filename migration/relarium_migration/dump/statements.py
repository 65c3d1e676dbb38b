"""Cuts a dump into statements, as the `mariadb` client would, holding one at a time."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import IO

import polars as pl

from relarium_migration.dump.errors import DumpError

LARGEST_STATEMENT = 250_000_000
_READ_SIZE = 4 << 20
_WORTH_SKIMMING = 50_000
_PLAIN_VALUES = r"(?:[0-9,.() \n]|-[0-9]|NULL|'(?:[^'\\]|\\.)*')*"

_COMMENT = rb"/\*(?!M?!).*?\*/"
_TRIVIA = re.compile(
    rb"(?:\s++|--[^\n]*+|#[^\n]*+|/\*M!999999.*?\*/|\xef\xbb\xbf|%s)*+" % _COMMENT, re.S
)
# The client's own commands end with their line.
_DELIMITER = re.compile(rb"delimiter[ \t]+(\S{1,16})[^\n]*+", re.I)
_USE = re.compile(rb"use[ \t]+(?:`[^`\n]+`|[\w$-]+)(?=[ \t]*(?:\n|\Z))", re.I)

NAME = rb"`(?:[^`]|``)++`|\"[^\"]++\"|[\w$\x80-\xff]++"
_INSERT = re.compile(
    rb"(?P<verb>insert|replace)\s++(?:(?:low_priority|delayed|high_priority)\s++)?"
    rb"(?:ignore\s++)?(?:into\b\s*+)?(?P<qualifier>(?P<database>%s)\s*+\.\s*+)?(?P<table>%s)\s*+"
    rb"(?P<columns>\((?:%s|[\s,]++)*+\))?\s*+values?\s*+(?=\()" % (NAME, NAME, NAME),
    re.I,
)


def matches_whole(pattern: str, text: bytes) -> bool:
    """By Polars, whose patterns run several times as fast as Python's, and beside other threads."""
    try:
        return bool(pl.Series([text]).cast(pl.String).str.contains(rf"\A{pattern}\z").item())
    except pl.exceptions.PolarsError:  # The text is not UTF-8, or the pattern is too large.
        return False


def string_pattern(backslash_escapes: bool) -> bytes:
    """A quoted string. One with a doubled quote matches as two in a row."""
    if backslash_escapes:
        return rb"""'[^'\\]*+(?:\\.[^'\\]*+)*+'|"[^"\\]*+(?:\\.[^"\\]*+)*+\""""
    return rb"""'[^']*+'|"[^"]*+\""""


@dataclass(frozen=True, slots=True)
class Statement:
    line: int | None
    text: bytes
    backslash_escapes: bool = True
    is_literal: bool = False
    """An INSERT of constants alone, whose rows depend on no other row."""

    def insert_head(self) -> re.Match[bytes] | None:
        """All before the rows, if this is an `INSERT … VALUES`."""
        return _INSERT.match(self.text)


@cache
def _scanners(delimiter: bytes, escapes: bool) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
    """One pattern that runs over constants, and one over anything, up to the delimiter."""
    string = string_pattern(escapes)
    constants = (
        rb"(?:[0-9,.() \n]++|%s|NULL|null|-(?!-)|[\t+eE]|x(?<=0x)[0-9A-Fa-f]*+|[bxXN](?=')"
        rb"|_binary)*+" % string
    )
    quoted = rb"%s|`[^`]*+`|(?:#|--(?=\s))[^\n]*+|%s" % (string, _COMMENT)
    anything = rb"(?:[^'\"`#/\-%s]++|(?!%s)(?:%s|(?!/\*(?!M?!))[^'\"`]))*+" % (
        re.escape(delimiter[:1]),
        re.escape(delimiter),
        quoted,
    )
    return re.compile(constants, re.S), re.compile(anything, re.S)


class Splitter:
    """Set `backslash_escapes` between statements as the server's `sql_mode` changes."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.backslash_escapes = True
        self.delimiter = b";"
        self._stream = stream
        self._data = b""
        self._at = 0
        self._line = 1
        self._is_drained = False
        self._was_long = False

    def __iter__(self) -> Iterator[Statement]:
        self._refill()
        if self._data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise DumpError("the file is UTF-16. Save it as UTF-8, or dump with --result-file.")
        while True:
            start = _end_of(_TRIVIA, self._data, self._at)
            if len(self._data) - start < _READ_SIZE // 4 + 64 and self._refill():
                continue
            self._advance(start)
            if start == len(self._data):
                return
            if command := _DELIMITER.match(self._data, start):
                self.delimiter = command[1]
                self._advance(command.end())
            elif command := _USE.match(self._data, start):
                yield Statement(self._line, command[0])
                self._advance(command.end())
            elif statement := self._take():
                yield statement

    def _take(self) -> Statement | None:
        """The statement at the cursor; or None, with more of the dump read, if it is not whole."""
        data, start, line = self._data, self._at, self._line
        constants, anything = _scanners(self.delimiter, self.backslash_escapes)
        head = _INSERT.match(data, start)
        end = _end_of(constants, data, self._skim(head.end())) if head else start
        is_literal = head is not None and data.startswith(self.delimiter, end)
        if not is_literal:
            end = _end_of(anything, data, end)
        if data.startswith(self.delimiter, end):
            self._advance(end + len(self.delimiter))
            self._was_long = end - start > _WORTH_SKIMMING
            return Statement(line, data[start:end], self.backslash_escapes, is_literal)
        table = unquote(head["table"].decode(errors="replace")) if head else None
        if len(data) - start > LARGEST_STATEMENT:
            megabytes = LARGEST_STATEMENT // 1_000_000
            cause = f"a statement is over {megabytes} MB long. Divide it, or close its quote."
            raise DumpError(cause, line, table)
        if not self._refill():
            cause = "the file ends inside this statement, so it is truncated or no SQL dump."
            remedy = f"If it is whole, end it with {self.delimiter.decode(errors='replace')}"
            raise DumpError(f"{cause} {remedy}", line, table)
        return None

    def _skim(self, start: int) -> int:
        """Jump to the likely end of an INSERT, if only the plainest values lie between.

        That pays for a long one alone, and a long one mostly follows another.
        """
        data, ending = self._data, b")" + self.delimiter
        end = data.find(ending, start) + 1 if self._was_long and self.backslash_escapes else 0
        return end if end and matches_whole(_PLAIN_VALUES, data[start:end]) else start

    def _advance(self, to: int) -> None:
        self._line += self._data.count(b"\n", self._at, to)
        self._at = to

    def _refill(self) -> bool:
        """Double what is held, at least, so that scanning a statement again stays linear."""
        held = self._data[self._at :]
        if len(held) > LARGEST_STATEMENT:
            raise DumpError("a comment has no end.", self._line)
        wanted = min(max(_READ_SIZE, len(held)), LARGEST_STATEMENT + 1 - len(held))
        more = b"" if self._is_drained else self._stream.read(wanted)
        if not more:
            self._is_drained = True
            return False
        if more.endswith(b"\r"):
            more += self._stream.read(1)
        # The client reads a Windows line ending as a newline, inside a string too.
        self._data, self._at = held + (more.replace(b"\r\n", b"\n") if b"\r" in more else more), 0
        return True


def unquote(name: str) -> str:
    mark = name[:1]
    return name[1:-1].replace(mark * 2, mark) if mark in ("`", '"', "'") else name


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start
