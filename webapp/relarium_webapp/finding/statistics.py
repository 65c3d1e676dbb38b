"""The table of all datasets, in any order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from relarium.errors import RelariumError, first_few
from relarium.records import Dataset
from relarium_webapp.datasets import list_datasets
from relarium_webapp.finding.facets import origin, task
from relarium_webapp.finding.words import fold
from relarium_webapp.memory import remembered
from relarium_webapp.pages import formats
from relarium_webapp.site import Site

Order = Literal["asc", "desc"]


@dataclass(frozen=True)
class Column:
    label: str
    read: Callable[[Dataset], Any]
    """None, or an empty text, is unknown."""
    write: Callable[[Any], str] = formats.count

    @property
    def is_number(self) -> bool:
        return self.write is not str

    @property
    def first_order(self) -> Order:
        return "desc" if self.is_number else "asc"


COLUMNS = {
    "dataset": Column("Dataset", lambda d: d.title, str),
    "tables": Column("Tables", lambda d: d.table_count),
    "rows": Column("Rows", lambda d: d.row_count),
    "size": Column("Size", lambda d: d.size, formats.size),
    "columns": Column("Columns", lambda d: d.facts.column_count),
    "keys": Column("Foreign keys", lambda d: d.facts.foreign_key_count),
    "nulls": Column("NULLs", lambda d: d.facts.null_count),
    "loops": Column("Loops", lambda d: "Yes" if d.facts.has_loop else "No", str),
    "domain": Column("Domain", lambda d: d.domain, str),
    "type": Column("Type", lambda d: "".join(origin(d)), str),
    "task": Column("Task", lambda d: "".join(task(d)), str),
    "instances": Column("Instances", lambda d: d.facts.instance_count),
    "classes": Column("Classes", lambda d: d.facts.class_count),
}


@dataclass(frozen=True)
class Sorted:
    sort: str
    order: Order
    rows: Sequence[tuple[Dataset, Sequence[str]]]
    """Each dataset, with a cell for each of COLUMNS."""


@remembered
def sorted_table(site: Site, sort: str, order: Order | None) -> Sorted:
    """Unknown values come last in either order."""
    if sort not in COLUMNS:
        choices = first_few(COLUMNS, len(COLUMNS))
        raise RelariumError(f"The table cannot be sorted by {sort!r}. Choose from {choices}.")
    column = COLUMNS[sort]
    order = order or column.first_order
    datasets = list_datasets(site)
    known = sorted(
        (dataset for dataset in datasets if _cell(column, dataset)),
        key=lambda d: column.read(d) if column.is_number else fold(column.read(d)),
        reverse=order == "desc",
    )
    ordered = known + [dataset for dataset in datasets if not _cell(column, dataset)]
    return Sorted(sort, order, [(d, [_cell(c, d) for c in COLUMNS.values()]) for d in ordered])


def _cell(column: Column, dataset: Dataset) -> str:
    value = column.read(dataset)
    return "" if value is None else column.write(value)
