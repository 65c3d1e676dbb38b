"""Finds a CSV file's delimiter and its header, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

from relarium_migration.schema_file import TableEntry

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_DELIMITERS = "\t;,|"  # Of two that split the lines equally well, the first is the likelier.
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.I)
_VALUE = re.compile(r"[-+]?[0-9][0-9.,:/ T-]*")
_LONGEST_CELL = 2**28


class CsvError(Exception):
    """What is wrong with a file, and the setting of its table that would help, if one would."""

    def __init__(self, line: int, cause: str, setting: str = "") -> None:
        super().__init__(f"line {line}: {cause}")
        self.setting = setting


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header_line: int
    """0 if there is none."""


def records(lines: Iterable[str], delimiter: str, skipped: int = 0) -> Iterator[Record]:
    """`skipped` lines came before these. An unclosed quote would swallow rows, so it fails."""
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        cause = f'a quoted cell does not end well ({error}). Within one, write " as "".'
        raise CsvError(line, cause) from None


def extent(cells: Sequence[str]) -> int:
    """How many cells there are, up to the last that is filled."""
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1].strip()), 0)


def find_layout(lines: Sequence[str], entry: TableEntry) -> Layout:
    stated = _SEP_LINE.fullmatch(lines[0]) if lines else None
    skipped = max((entry.header_line or 1) - 1, bool(stated))
    candidates = entry.delimiter or (stated[1] if stated else _DELIMITERS)
    samples = {mark: _sample(lines[skipped:], mark, skipped) for mark in candidates}
    delimiter = max(candidates, key=lambda mark: _regularity(samples[mark]))
    if len(candidates) > 1 and not _regularity(samples[delimiter]):
        delimiter = ","  # There is one column.
    if entry.header_line is not None:
        return Layout(delimiter, entry.header_line)
    if not samples[delimiter]:
        raise CsvError(1, "the file is empty. It needs a header at least.")
    line, cells = _header(samples[delimiter])
    if _VALUE.fullmatch(cells[0].strip()):
        raise CsvError(
            line,
            f"{cells[0]!r} looks like a value, where a column's name should be.",
            f"header_line = {line} (the header's line, or 0 if there is none)",
        )
    return Layout(delimiter, line)


def _sample(lines: Sequence[str], delimiter: str, skipped: int) -> list[Record]:
    """Lenient about quotes, since the lines may end within one."""
    csv.field_size_limit(_LONGEST_CELL)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    found, line = [], skipped + 1
    for cells in reader:
        if extent(cells):
            found.append((line, cells))
        line = skipped + reader.line_num + 1
    return found


def _regularity(sample: Sequence[Record]) -> int:
    """A point for each row that is split, another if it is split like most. 0 if few are."""
    widths = [len(cells) for _, cells in sample if len(cells) > 1]
    if not widths or (2 * len(widths) <= len(sample) and len(sample[0][1]) == 1):
        return 0
    return len(widths) + Counter(widths).most_common(1)[0][1]


def _header(sample: Sequence[Record]) -> Record:
    """The first row that is no title. A title is narrower than the table, and by much unless an
    empty line sets it apart."""
    width = median_high(extent(cells) for _, cells in sample)
    for (line, cells), (following, _) in pairwise(sample):
        is_comment = cells[0].startswith("# ") and len(cells) != len(sample[-1][1])
        is_narrow = 2 * extent(cells) <= width or (following > line + 1 and extent(cells) < width)
        if not (is_comment or is_narrow):
            return line, cells
    return sample[-1]
