"""One column of a CSV file, and the questions by which its type is decided."""

from dataclasses import dataclass

import polars as pl

from relarium_migration.tabular.csv_cells import LINE
from relarium_migration.tabular.csv_layout import CsvError


@dataclass(frozen=True)
class TextColumn:
    name: str
    rows: pl.LazyFrame
    text: pl.Expr
    """Null where the cell is empty or says that its value is missing."""
    sample: pl.DataFrame
    """The first rows. They can rule a type out at little cost, but never decide for one."""

    def first(self, condition: pl.Expr) -> tuple[int, str] | None:
        """The line and the text of the first value that meets the condition."""
        for rows in (self.sample.lazy(), self.rows):
            found = rows.filter(self.text.is_not_null() & condition).select(LINE, self.text)
            for line, text in found.head(1).collect(engine="streaming").rows():
                return line, text
        return None

    def all_match(self, pattern: str) -> bool:
        return self.first(self.text.str.contains(pattern).not_()) is None

    def doubt(self, condition: pl.Expr, question: str, setting: str) -> CsvError:
        line, text = self.first(condition) or (0, "")
        return CsvError(line, f"{text!r} in column {self.name} {question}.", setting)


@dataclass(frozen=True)
class Reading:
    values: pl.Expr
    remarks: tuple[str, ...] = ()
    """Headings of the notes that the column belongs under."""
