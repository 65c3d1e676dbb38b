"""Reads one page of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from relarium.errors import RelariumError
from relarium.schema import Table
from relarium.sql.connect import quote
from relarium_webapp.sql import ordering
from relarium_webapp.sql.filters import condition
from relarium_webapp.sql.gateway import Gateway
from relarium_webapp.sql.selection import Selection
from relarium_webapp.sql.session import OverflowedError, Session
from relarium_webapp.sql.values import Row

_MOST_SKIPPED_CHEAPLY = 10_000


@dataclass(frozen=True)
class Source:
    database: str
    table: Table
    selected: tuple[str, ...]
    """The expressions that a row begins with."""

    @property
    def name(self) -> str:
        return quote(self.database, self.table.name)


@dataclass(frozen=True)
class Page:
    rows: Sequence[Row]
    previous: str | None
    next: str | None


async def read_page(gateway: Gateway, source: Source, wanted: Selection) -> Page:
    """A page with too many bytes comes back with fewer rows."""
    read = _by_key if ordering.is_keyed(source.table) else _by_position
    pool = gateway.searches if _may_scan(source.table, wanted) else gateway.pages
    conditions = [condition(source.table, each) for each in wanted.filters]

    async def job(session: Session) -> Page:
        return await read(session, source, wanted, conditions)

    while True:
        try:
            return await pool.run(job)
        except OverflowedError:
            if wanted.size == 1:
                raise RelariumError("This row is too large to show. Use a download.") from None
            wanted = replace(wanted, size=max(1, wanted.size // 5))


def _may_scan(table: Table, wanted: Selection) -> bool:
    if wanted.filters:
        return True
    if ordering.is_keyed(table):
        return wanted.sort not in (None, table.primary_key[0])
    is_first = not (wanted.after or wanted.before or wanted.last or wanted.descending)
    is_small = table.rows is not None and table.rows <= _MOST_SKIPPED_CHEAPLY
    return wanted.sort is not None or not (is_first or is_small)


def _where(conditions: Sequence[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""


async def _by_key(
    session: Session, source: Source, wanted: Selection, conditions: list[str]
) -> Page:
    """A cursor holds a row's key. Earlier pages are read in the opposite order."""
    terms = ordering.key_terms(source.table, wanted.sort)
    backwards, cursor = wanted.last or bool(wanted.before), wanted.after or wanted.before
    descending = wanted.descending != backwards
    if cursor:
        conditions = [*conditions, ordering.beyond(terms, cursor, descending)]
    selected = [*source.selected, *(t.mark for t in terms if t.mark not in source.selected)]
    order = ordering.order_by([term.sorted for term in terms], descending)
    found = await session.read(
        f"SELECT {', '.join(selected)} FROM {source.name}{_where(conditions)}{order}"
        f" LIMIT {wanted.size + 1}"
    )

    def place(row: Row) -> str:
        return ordering.write_cursor([row[selected.index(term.mark)] for term in terms])

    rows = found[: wanted.size]
    behind = place(rows[0]) if cursor and rows else None
    ahead = place(rows[-1]) if len(found) > len(rows) else None
    return Page(rows[::-1], ahead, behind) if backwards else Page(rows, behind, ahead)


async def _by_position(
    session: Session, source: Source, wanted: Selection, conditions: list[str]
) -> Page:
    """Without a key, a cursor counts rows. A published table never changes, so that is exact."""
    rest = f"FROM {source.name}{_where(conditions)}"
    total = None if conditions else source.table.rows
    if wanted.last and total is None:
        ((total,),) = await session.read(f"SELECT COUNT(*) {rest}")
    if wanted.last or wanted.before:
        end = _position(wanted.before) if wanted.before else total or 0
        start = max(0, end - wanted.size)
    else:
        start = _position(wanted.after or "0")
        end = start + wanted.size

    backwards, skipped, count = False, start, end - start + 1
    if conditions or wanted.sort is not None or wanted.descending:
        if total is not None and total / 2 < start < total:
            count = min(count, total - start)
            backwards, skipped = True, total - start - count
        order = ordering.keyless_order(source.table, wanted.sort)
        rest += ordering.order_by(order, wanted.descending != backwards)
    else:
        rest += " USE INDEX ()"  # The order of storage, which needs no sort.
    found = await session.read(
        f"SELECT {', '.join(source.selected)} {rest} LIMIT {skipped}, {count}"
    )
    rows = (found[::-1] if backwards else found)[: end - start]
    return Page(rows, str(start) if start else None, str(end) if len(found) > len(rows) else None)


def _position(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 16):
        raise ordering.bad_cursor()
    return int(cursor)
