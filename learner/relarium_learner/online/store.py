"""What the queries need of the place that holds the rows: the server, or a local copy."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import polars as pl

from relarium_learner.online.view import End, View

Record = tuple[Any, ...]
"""A row of a result, or the parameters of a statement."""

ROWS_A_CHUNK = 2_000
ALWAYS = -sys.float_info.max
"""The moment of a row that nothing dates. MariaDB has no infinity."""
WORD = 2**31 - 1
"""Marks are cut to this before they are multiplied, so that no product overflows."""


class Store(Protocol):
    """The methods that return text return SQL. Values are as `expressions.value` gives them."""

    view: View
    placeholder: str

    def table(self, table: str) -> str:
        """For a FROM clause. The other expressions are valid within it."""

    def value(self, table: str, column: str) -> str: ...

    def mark(self, table: str) -> str:
        """A hash of a row's identity, in 60 bits. It names the row, and shuffles it."""

    def scatter(self) -> str:
        """A number that differs between equal rows."""

    def moment(self, table: str) -> str:
        """As `Timeline.rows`."""

    def handles(self, end: End) -> list[str]:
        """What a row must bring in order to find its matches at the other end."""

    def compared(self, end: End) -> list[str]:
        """What equals the other end's handles in the rows that match."""

    def naming(self, targets: pl.DataFrame) -> tuple[str, Record]:
        """The condition that finds some rows of `Targets.names`, and its parameters."""

    def stream(self, sql: str, parameters: Record = ()) -> Iterator[Sequence[Record]]:
        """The result, in chunks. It must be read to its end before the next statement."""

    def each(self, sql: str, parameters: Sequence[Record]) -> Iterator[Record]:
        """The results of a statement for many sets of parameters, in no set order."""


def read_all(store: Store, sql: str, parameters: Record = ()) -> list[Record]:
    return [record for chunk in store.stream(sql, parameters) for record in chunk]


def among(store: Store, expression: str, values: Sequence[object]) -> tuple[str, Record]:
    return f"{expression} IN ({', '.join([store.placeholder] * len(values))})", tuple(values)


def draw_order(store: Store, table: str, salt: int = 0x2545F4914F6CDD1D) -> str:
    """A random order of the rows, which the salt and their marks decide, and not their keys."""
    view, word = store.view, store.mark(table)
    # Equal rows would be drawn all or none. Where they lie may break the tie, unless that can
    # depend on a label or on later rows.
    if not (view.declared.table(table).primary_key or table == view.target or view.is_temporal):
        word = f"{word} + {store.scatter()}"
    return f"((({word}) & {WORD}) * {salt & WORD | 1} + {salt >> 31 & WORD}) & {WORD}"
