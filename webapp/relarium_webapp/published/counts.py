"""Whether a hosted dataset has the size of the database that a source measured on."""

from relarium.frozen import Frozen
from relarium.records import Dataset

_UNITS = {"k": 1_000, "M": 1_000_000}


class Counts(Frozen):
    tables: int | None = None
    empty_tables: int = 0
    """Tables that the source did not count. They hold no row, so a copy may have or lack them."""
    rows: str | None = None
    """The total over all tables as printed, which may be rounded: `760k`, `1.1M`."""
    exact_rows: int | None = None
    """The total behind a rounded one, where another source gives it."""

    @property
    def row_range(self) -> range | None:
        """The totals that agree with the source."""
        if self.exact_rows is not None:
            return range(self.exact_rows, self.exact_rows + 1)
        if self.rows is None:
            return None
        if self.rows.isdigit():
            return range(int(self.rows), int(self.rows) + 1)
        total = round(float(self.rows[:-1]) * _UNITS[self.rows[-1]])
        half = 10 ** (len(str(total)) - 2) // 2  # A rounded total has two significant digits.
        return range(total - half, total + half)

    def objection(self, dataset: Dataset) -> str | None:
        """Why the dataset cannot be taken for the source's, or None if it can."""
        rows = self.row_range
        if self.tables is None or rows is None:
            missing = "table count" if self.tables is None else "row total"
            return f"no {missing} is known for its database, so this copy cannot be checked"
        if (
            0 <= dataset.table_count - self.tables <= self.empty_tables
            and dataset.row_count in rows
        ):
            return None
        total = f"{rows.start:,}" if len(rows) == 1 else f"about {self.rows}"
        return (
            f"its database had {total} rows in {_tables(self.tables)}, "
            f"and this copy has {dataset.row_count:,} in {_tables(dataset.table_count)}"
        )

    def exceed(self, dataset: Dataset) -> bool:
        """Whether the source had more rows than the dataset has."""
        return self.row_range is not None and dataset.row_count < self.row_range.start


def _tables(count: int) -> str:
    return "1 table" if count == 1 else f"{count} tables"
