"""Reads the cells of a CSV file as text, each row with its line."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from relarium_migration.dump.compression import decompressed
from relarium_migration.notes import Notes
from relarium_migration.schema_file import TableEntry
from relarium_migration.source import Workshop
from relarium_migration.tabular.csv_layout import CsvError, Record, extent, find_layout, records
from relarium_migration.tabular.frames import measured
from relarium_migration.tabular.spool import batched, spool

LINE = "line"

_SAMPLED_LINES = 200
_NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8 (in Excel, as CSV UTF-8)."
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)
_EXCEL_TEXT = r'^="(.*)"$'  # What keeps Excel from reading a code as a number.


@dataclass(frozen=True)
class Cells:
    rows: pl.LazyFrame
    """A column of text for each name, then `LINE`. An empty cell is null."""
    names: list[str]
    delimiter: str


def read_cells(path: Path, entry: TableEntry, workshop: Workshop) -> Cells:
    notes = workshop.notes
    with path.open("rb") as file, decompressed(path, file) as stream:
        lines = _lines(stream)
        first = list(islice(lines, _SAMPLED_LINES + (entry.header_line or 0)))
        layout = find_layout(first, entry)
        skipped = max(layout.header_line - 1, 0)
        for number, title in enumerate(first[:skipped], 1):
            if text := title.strip(f'{layout.delimiter}" \r\n'):
                notes.add("Lines above the header left out", f"{path.name}:{number} {text[:40]!r}")
        rows = records(chain(first[skipped:], lines), layout.delimiter, skipped)
        line, header = next(rows, (layout.header_line, []))
        if not extent(header):
            raise CsvError(line or 1, "there is no header here.", "header_line")
        if not layout.header_line:
            rows, header = chain([(line, header)], rows), [""] * len(header)
        schema = pl.Schema({**{str(at): pl.String for at in range(len(header))}, LINE: pl.Int64})
        batches = batched(_regular(rows, header, path.name, notes))
        raw = spool(workshop.folder, schema, (_frame(batch, schema) for batch in batches))
    return _trimmed(raw, [name.strip() for name in header], layout.delimiter, path.name, notes)


def _lines(stream: IO[bytes]) -> Iterator[str]:
    count = 0
    try:
        for count, line in enumerate(io.TextIOWrapper(stream, "utf-8-sig", newline=""), 1):
            if count == 1 and "\0" in line:
                raise CsvError(1, _NOT_UTF8)
            yield line
    except UnicodeDecodeError as error:
        raise CsvError(count + 1 + error.object[: error.start].count(b"\n"), _NOT_UTF8) from None


def _regular(
    rows: Iterable[Record], header: list[str], file: str, notes: Notes
) -> Iterator[list[str | int]]:
    """Rows of the header's width, each followed by its line."""
    width, named = len(header), extent(header)
    empty = short = last_short = last = 0
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            empty += 1
            continue
        if cells == header and named > 1:
            notes.add("Repeated headers left out", f"{file}:{line}")
            continue
        if len(cells) != width:
            if extent(cells) > width or len(cells) == 1 < named - 1:
                raise _misfit(line, len(cells), width)
            if len(cells) < named:
                short, last_short, found = short + 1, line, len(cells)
            cells = (cells + [""] * width)[:width]
        last, last_cells = line, cells
        yield [*cells, line]
    if short == 1 and last_short == last:  # A file that was cut off ends in this way.
        raise _misfit(last, found, width)
    if last and _TOTAL.fullmatch(last_cells[0].strip()) and "" in last_cells[:named]:
        raise CsvError(last, f"{last_cells[0]!r} starts a row of totals, not of data. Remove it.")
    if short:
        notes.add("Short rows filled with NULL", f"{file} ({short:,}, as on line {last_short})")
    if empty:
        notes.add("Empty rows left out", f"{file} ({empty:,})")


def _misfit(line: int, found: int, width: int) -> CsvError:
    cause = f"the header has {width} cells and this row has {found}. Mend or remove the row."
    return CsvError(line, f"{cause} Or is the file misread?", "delimiter or header_line")


def _frame(batch: list[list[str | int]], schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(schema, zip(*batch, strict=True), strict=True)), schema)


def _trimmed(raw: pl.LazyFrame, names: list[str], delimiter: str, file: str, notes: Notes) -> Cells:
    texts = [pl.nth(at) for at in range(len(names))]
    if any(measured(raw, *((text != text.str.strip_chars()).any() for text in texts))):
        notes.add("Spaces round cells left out", file)
    texts = [text.str.strip_chars().str.replace(_EXCEL_TEXT, "$1") for text in texts]
    unnamed = [at for at, name in enumerate(names) if not name]
    filled = measured(raw, *((texts[at] != "").any() for at in unnamed))
    blank = {at for at, is_filled in zip(unnamed, filled, strict=True) if not is_filled}
    if blank:
        notes.add("Empty columns without a name left out", f"{file} ({len(blank)})")
    kept = [at for at in range(len(names)) if at not in blank]
    rows = raw.select(*(pl.when(texts[at] != "").then(texts[at]) for at in kept), LINE)
    return Cells(rows, [names[at] for at in kept], delimiter)
