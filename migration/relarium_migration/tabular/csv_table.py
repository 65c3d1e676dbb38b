"""Reads a CSV file as a table, deciding each column's type on all of its values."""

from collections.abc import Collection
from pathlib import Path

import polars as pl
import tomli_w

from relarium.errors import RelariumError
from relarium_migration.notes import Notes
from relarium_migration.schema_file import TableEntry
from relarium_migration.source import Workshop
from relarium_migration.tabular.csv_cells import Cells, read_cells
from relarium_migration.tabular.csv_column import Reading, TextColumn
from relarium_migration.tabular.csv_dates import DATE, read_dates
from relarium_migration.tabular.csv_layout import CsvError
from relarium_migration.tabular.csv_numbers import NUMBER, decimal_marks, read_numbers
from relarium_migration.tabular.frames import measured
from relarium_migration.tabular.intake import RENAMED
from relarium_migration.tabular.names import column_names
from relarium_migration.tabular.spool import settle
from relarium_migration.tabular.types import is_text_type

_NULL = ("\\N",)
# Among text, any of these could be meant as it stands: NA is Namibia.
_MISSING = [
    "na", "n/a", "<na>", "nan", "null", "none", "-", "\u2013", "\u2014", "?", ".",
    "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
]  # fmt: skip
_SAMPLED_ROWS = 100
_MOSTLY = 0.6


def read_csv(path: Path, table: str, workshop: Workshop) -> pl.LazyFrame:
    entry = workshop.extras.table(table)
    try:
        cells = read_cells(path, entry, workshop)
        return settle(workshop.folder, _typed(cells, table, entry, workshop.notes))
    except CsvError as error:
        section = tomli_w.dumps({"tables": {table: {}}}).strip()
        fix = f" Set {error.setting} under {section} in the schema file." * bool(error.setting)
        raise RelariumError(f"{path.name}, {error}{fix}") from None


def _typed(cells: Cells, table: str, entry: TableEntry, notes: Notes) -> pl.LazyFrame:
    names = column_names(cells.names)
    types = {name.lower(): kind for name, kind in entry.types.items()}
    nulls = list(_NULL if entry.null_values is None else entry.null_values)
    texts, columns = {}, {}
    first_rows = cells.rows.head(_SAMPLED_ROWS).collect()
    for at, name in enumerate(names):
        if name != cells.names[at]:
            notes.add(RENAMED, f"{cells.names[at]!r} to {table}.{name}")
        texts[name] = text = pl.when(pl.nth(at).is_in(nulls).not_()).then(pl.nth(at))
        if not is_text_type(types.get(name.lower(), "")):
            present = pl.when(text.str.to_lowercase().is_in(_MISSING).not_()).then(text)
            columns[name] = TextColumn(name, cells.rows, present, first_rows)
    filled = [column for column in columns.values() if column.first(pl.lit(True))]
    marks = {column.name: decimal_marks(column, entry.decimal) for column in filled}
    usual = {found[0] for found in marks.values() if len(found) == 1}
    if cells.delimiter == "," and len(usual) > 1:  # Beside 1.5, "1,5" is more likely a list.
        marks = {name: [mark for mark in found if mark == "."] for name, found in marks.items()}
        usual = {"."}
    values = texts | {name: c.text for name, c in columns.items() if name.lower() in types}
    for column in filled:
        place = f"{table}.{column.name}"
        its_usual = _usual_marks(column, usual, cells.delimiter)
        if reading := _reading(column, marks[column.name], its_usual, entry):
            values[column.name] = reading.values
            for remark in reading.remarks:
                notes.add(remark, place)
            if measured(cells.rows, texts[column.name].count() > column.text.count())[0]:
                notes.add("Marks of a missing value, such as NA, stored as NULL", place)
        elif column.name.lower() not in types and (found := _odd_one_out(column)):
            notes.add("Kept as text for a few values", f"{place} ({found[1]!r}, line {found[0]})")
    return cells.rows.select(column.alias(name) for name, column in values.items())


def _usual_marks(column: TextColumn, usual: set[str], delimiter: str) -> set[str]:
    """Where commas divide cells and nothing says otherwise, 1.234 is what it is in plain CSV."""
    return usual | {"."} if delimiter == "," and column.all_match("^[^,]*$") else usual


def _reading(
    column: TextColumn, marks: list[str], usual: Collection[str], entry: TableEntry
) -> Reading | None:
    if marks:
        return read_numbers(column, marks, usual)
    if column.all_match("(?i)^(true|false)$"):
        return Reading(column.text.str.to_lowercase() == "true")
    return read_dates(column, entry)


def _odd_one_out(column: TextColumn) -> tuple[int, str] | None:
    """The first value that keeps a column from being the numbers or dates that it mostly is."""
    text = column.text
    is_code = text.str.contains("^[0-9]+$")
    kinds = [text.str.contains(pattern) | is_code for pattern in NUMBER.values()]
    kinds.append(text.str.contains(DATE))
    shares = measured(column.sample.lazy(), *(kind.mean() for kind in kinds))
    share, kind = max(zip((s or 0 for s in shares), kinds, strict=True), key=lambda pair: pair[0])
    return column.first(kind.not_()) if share >= _MOSTLY else None
