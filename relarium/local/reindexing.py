"""Rekeys a database as RelBench needs: rows numbered from 0, and foreign keys of one column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from relarium.file_names import file_names
from relarium.local.frames import free_name
from relarium.local.links import link
from relarium.schema import Schema, Table


@dataclass(frozen=True)
class Rekeyed:
    name: str
    key: str
    columns: dict[str, pl.Series]
    parents: dict[str, str] = field(default_factory=dict)
    """The table that each foreign key's column refers to."""

    def add(self, wanted: str, values: pl.Series) -> str:
        name = free_name(wanted, self.columns)
        self.columns[name] = values.alias(name)
        return name

    def refer(self, wanted: str, rows: pl.Series, parent: str) -> None:
        self.parents[self.add(wanted, rows)] = parent


def rekey(
    declared: Schema, visible: Schema, frames: Mapping[str, pl.DataFrame]
) -> tuple[dict[str, Rekeyed], list[Rekeyed]]:
    """Each table, with its rows in the same order, and the tables that had to be added."""
    names = file_names(declared.table_names)
    tables = {
        name: _numbered(Path(names[name]).stem, len(rows), _features(declared.table(name), rows))
        for name, rows in frames.items()
    }
    hubs: list[Rekeyed] = []
    for table in visible.tables:
        for key in table.foreign_keys:
            if key.parent not in tables:
                continue
            child, parent = tables[table.name], tables[key.parent]
            joined, column = link(visible, frames, table.name, key), "_".join(key.columns)
            keyed = np.flatnonzero(joined.parents)
            values = np.unique(joined.parents[keyed])
            row_of = np.full(joined.size, -1)
            if len(values) == len(keyed):
                row_of[joined.parents[keyed]] = keyed
            else:
                # The key names several parents, so both sides refer to a table of its values.
                row_of[values] = np.arange(len(values))
                taken = [other.name for other in (*tables.values(), *hubs)]
                hub = _numbered(free_name(f"{child.name}_to_{parent.name}", taken), len(values), [])
                hubs.append(hub)
                parent.refer(hub.name, _rows(row_of[joined.parents]), hub.name)
                parent = hub
            child.refer(column, _rows(row_of[joined.children]), parent.name)
    return tables, hubs


def _rows(numbers: NDArray[np.int64]) -> pl.Series:
    return pl.Series(numbers).replace(-1, None)


def _numbered(name: str, count: int, features: list[pl.Series]) -> Rekeyed:
    key = free_name("row", (column.name for column in features))
    numbers = pl.Series(key, np.arange(count))
    return Rekeyed(name, key, {column.name: column for column in (numbers, *features)})


def _features(table: Table, rows: pl.DataFrame) -> list[pl.Series]:
    """Neither a row's own identifier nor the spelling of a foreign key may be a feature."""
    barred = {name for key in table.foreign_keys for name in key.columns}
    if len(table.primary_key) == 1:
        barred.update(table.primary_key)
    return [_plain(column) for column in rows.get_columns() if column.name not in barred]


def _plain(column: pl.Series) -> pl.Series:
    """pandas would read decimals and dates as Python objects."""
    if column.dtype.is_decimal():
        return column.cast(pl.Float64)
    return column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column
