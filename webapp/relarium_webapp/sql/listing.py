"""A page of a table as JSON."""

from dataclasses import dataclass

from relarium.schema import Kind
from relarium_webapp.datasets import find_schema
from relarium_webapp.memory import remembered
from relarium_webapp.site import Site
from relarium_webapp.sql import expressions
from relarium_webapp.sql.formats import dump_json
from relarium_webapp.sql.gateway import Gateway
from relarium_webapp.sql.paging import Source, read_page
from relarium_webapp.sql.selection import Selection
from relarium_webapp.sql.values import Row

_BYTES_A_CHARACTER = 4


@dataclass(frozen=True)
class _Plan:
    source: Source
    names: tuple[str, ...]
    longest: dict[int, int]
    """For each column that may have to be cut, the length that it keeps."""


async def list_rows(
    site: Site, gateway: Gateway, dataset: str, table: str, wanted: Selection
) -> bytes:
    plan = _plan(site, dataset, table, gateway.most_bytes)
    page = await read_page(gateway, plan.source, wanted)
    rows: list[Row] = [row[: len(plan.names)] for row in page.rows]
    cut = []
    for at, longest in plan.longest.items():
        for number, row in enumerate(rows):
            if row[at] is not None and len(row[at]) > longest:
                rows[number] = (*row[:at], row[at][:longest], *row[at + 1 :])
                cut.append((number, at))
    cursors = {"previous": page.previous, "next": page.next}
    return dump_json({"columns": plan.names, "rows": rows, "cut_cells": cut, **cursors})


@remembered
def _plan(site: Site, dataset: str, name: str, most_bytes: int) -> _Plan:
    """A page of one row also reads the next, so the long cells of two must fit."""
    table = find_schema(site, dataset).table(name)
    long = [c for c in table.columns if expressions.may_exceed(c, expressions.LONGEST_KEY)]
    share = most_bytes * 2 // (5 * len(long) or 1)
    longest = {
        table.columns.index(c): share if c.kind is Kind.BINARY else share // _BYTES_A_CHARACTER
        for c in long
    }
    selected = tuple(
        expressions.start(column, longest[at] + 1) if at in longest else expressions.value(column)
        for at, column in enumerate(table.columns)
    )
    return _Plan(Source(dataset, table, selected), table.column_names, longest)
