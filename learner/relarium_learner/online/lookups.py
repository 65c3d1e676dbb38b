"""The three queries of a batch: its seeds, the neighbours of some rows, and their number."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from relarium.errors import RelariumError
from relarium_learner.data.codebook import Codebook, LinkCode
from relarium_learner.online.store import Record, Store, draw_order, read_all
from relarium_learner.online.view import End

MARK, MOMENT = 0, 1
"""The first places of every record. A static task's moments are all zero."""

Request = Record
"""A row's handles for one link and then, on a temporal task, the moment at which it is seen."""


@dataclass(frozen=True)
class Selection:
    """What is fetched of each row of a table."""

    sql: str
    features: Mapping[str, int]
    """Their places in a record."""
    handles: Mapping[int, list[int]]
    """The same, for each link that the table receives."""


def sending_end(link: LinkCode) -> End:
    return End(link.child, link.key, is_parent=link.to_child)


class Lookups:
    """Tables and links go by their positions in the codebook."""

    def __init__(self, store: Store, codebook: Codebook) -> None:
        self.store, self.codebook, self.layout = store, codebook, codebook.layout()
        self.selections = [self._select(table) for table in range(len(codebook.tables))]
        self._matches = [self._matching(sending_end(link)) for link in codebook.links]

    def seeds(self, names: pl.DataFrame) -> list[Record]:
        target = self.codebook.target
        condition, parameters = self.store.naming(names)
        selected = self.selections[self.layout.target].sql
        sql = f"SELECT DISTINCT {selected} FROM {self.store.table(target)} WHERE {condition}"
        found = {record[MARK]: record for record in read_all(self.store, sql, parameters)}
        try:
            return [found[mark] for mark in names.to_series()]
        except KeyError:
            raise RelariumError(
                f"A row of {target} was changed or deleted during the run. Run again, or use "
                "--loading local on a database that changes."
            ) from None

    def request(self, link: int, record: Record, moment: float) -> Request | None:
        """None if the row's key has a NULL, and so matches nothing."""
        places = self.selections[self.layout.links[link].receiver].handles[link]
        handles = tuple(record[place] for place in places)
        if None in handles:
            return None
        return (*handles, moment) if self.store.view.is_temporal else handles

    def neighbours(
        self, link: int, requests: Sequence[Request], most: int, salt: int
    ) -> dict[Request, list[Record]]:
        """At most so many for each request: at random, or the latest ones, earliest first."""
        sender, store = self.layout.links[link].sender, self.store
        order = f"{2 + MOMENT} DESC, {2 + MARK} DESC"
        if not store.view.is_temporal:
            order = draw_order(store, self.codebook.tables[sender].name, salt)
        selected = f"{store.placeholder}, {self.selections[sender].sql}"
        sql = f"SELECT {selected} {self._matches[link]} ORDER BY {order} LIMIT {most}"
        lists: list[list[Record]] = [[] for _ in requests]
        for record in store.each(sql, _numbered(requests)):
            lists[record[0]].append(record[1:])
        for members in lists:
            members.sort(key=lambda record: (record[MOMENT], record[MARK]))
        return dict(zip(requests, lists, strict=True))

    def counts(self, link: int, requests: Sequence[Request]) -> dict[Request, int]:
        sql = f"SELECT {self.store.placeholder}, COUNT(*) {self._matches[link]}"
        return {requests[place]: n for place, n in self.store.each(sql, _numbered(requests))}

    def _select(self, table: int) -> Selection:
        store, code = self.store, self.codebook.tables[table]
        selected = [
            store.mark(code.name),
            store.moment(code.name) if store.view.is_temporal else "0",
        ]

        def place(expression: str) -> int:
            if expression not in selected:
                selected.append(expression)
            return selected.index(expression)

        names = [name for names in code.fields().values() for name in names]
        features = {name: place(store.value(code.name, name)) for name in names}
        handles = {
            number: [place(handle) for handle in store.handles(sending_end(link).other)]
            for number, link in enumerate(self.codebook.links)
            if link.ends[1] == code.name
        }
        named = (f"{expression} AS v{number}" for number, expression in enumerate(selected))
        return Selection(", ".join(named), features, handles)

    def _matching(self, end: End) -> str:
        store = self.store
        conditions = [f"{part} = {store.placeholder}" for part in store.compared(end)]
        if store.view.is_temporal:
            conditions.append(f"{store.moment(end.table)} <= {store.placeholder}")
        return f"FROM {store.table(end.table)} WHERE {' AND '.join(conditions)}"


def _numbered(requests: Sequence[Request]) -> list[Record]:
    return [(place, *request) for place, request in enumerate(requests)]
