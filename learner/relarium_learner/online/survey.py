"""Fits a codebook to a bounded sample of each table, and to the store's own counts of each key."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from relarium.local.frames import pick
from relarium.local.timeline import Timeline
from relarium.schema import ForeignKey, Kind, Table
from relarium.sql.read import frame_type
from relarium_learner.data.codebook import Codebook, fit_codebook
from relarium_learner.data.detection import SAMPLE_ROWS, detect
from relarium_learner.data.joins import Joins, Lists
from relarium_learner.data.meaning import Meaning
from relarium_learner.online.expressions import as_series, typed
from relarium_learner.online.store import ALWAYS, Record, Store, draw_order, read_all
from relarium_learner.online.view import End
from relarium_learner.problem import Database, Rows

WIDEST_COUNTER = 1.25
"""Its range, as a multiple of its count."""


@dataclass(frozen=True)
class Survey:
    """Of the rows that exist at `present`."""

    store: Store
    present: float

    def sample(self) -> Database:
        view = self.store.view
        frames = {table.name: self._sample(table) for table in view.schema.tables}
        database = Database(view.schema, view.declared, frames, view.target, meanings=view.meanings)
        meanings = {
            table: dict.fromkeys(self._counters(database, table, found), Meaning.OMITTED)
            | dict(view.meanings.get(table, {}))
            for table, found in detect(database).items()
        }
        return replace(database, meanings=meanings)

    def codebook(self, used: Collection[Meaning], hops: int) -> Codebook:
        return fit_codebook(_CountedJoins(self), used, hops)

    def degrees(self, child: str, key: ForeignKey) -> tuple[Rows, Rows]:
        """The number of matches of a parent, and of a child: evenly spaced quantiles of each."""
        ends = End(child, key, True), End(child, key, False)
        (parents, first), (children, second) = (self._grouped(end) for end in ends)
        joined = " AND ".join(f"p.k{place} = c.k{place}" for place in range(len(key.columns)))
        tally = read_all(
            self.store,
            f"SELECT p.n, c.n, COUNT(*) FROM ({parents}) AS p JOIN ({children}) AS c ON {joined}"
            " GROUP BY p.n, c.n",
            first + second,
        )
        p, c, groups = np.array(tally, np.int64).reshape(-1, 3).T
        totals = [self._aggregate(end.table, "COUNT(*)")[0] for end in ends]
        return _quantiles(c, p * groups, totals[0]), _quantiles(p, c * groups, totals[1])

    def _past(self, table: str) -> tuple[str, Record]:
        rows = f"FROM {self.store.table(table)}"
        if not self.store.view.is_temporal:
            return rows, ()
        present = max(self.present, ALWAYS)
        return f"{rows} WHERE {self.store.moment(table)} <= {self.store.placeholder}", (present,)

    def _aggregate(self, table: str, selected: str) -> Record:
        past, parameters = self._past(table)
        return read_all(self.store, f"SELECT {selected} {past}", parameters)[0]

    def _grouped(self, end: End) -> tuple[str, Record]:
        parts, (past, parameters) = self.store.compared(end), self._past(end.table)
        selected = ", ".join(f"{part} AS k{place}" for place, part in enumerate(parts))
        return f"SELECT {selected}, COUNT(*) AS n {past} GROUP BY {', '.join(parts)}", parameters

    def _sample(self, table: Table) -> pl.DataFrame:
        if not table.columns:
            return pl.DataFrame()
        store, view = self.store, self.store.view
        columns, (past, parameters) = view.inputs(table.name), self._past(table.name)
        selected = [draw_order(store, table.name)]
        selected += [store.value(table.name, column.name) for column in columns]
        sql = f"SELECT {', '.join(selected)} {past} ORDER BY 1 LIMIT {SAMPLE_ROWS}"
        series, count = [as_series([], column) for column in columns], 0
        for chunk in store.stream(sql, parameters):
            count += len(chunk)
            for place, (values, column) in enumerate(zip(series, columns, strict=True), start=1):
                values.append(as_series([record[place] for record in chunk], column))
        unread = [
            pl.Series(column.name, [None] * count, frame_type(column))
            for column in table.columns
            if column not in columns
        ]
        rows = pl.DataFrame([*map(typed, series, columns), *unread])
        rows = pick(rows, table.column_names).rechunk()
        if not view.is_temporal:
            return rows
        return Timeline(view.is_dated, {}).without_later_dates(rows, self.present)

    def _counters(self, sample: Database, table: str, found: Mapping[str, Meaning]) -> list[str]:
        """An undeclared row number has gaps in a sample, and none in its table."""
        rows = sample.frames[table]

        def is_counter(name: str) -> bool:
            value = f"{self.store.value(table, name)} + 0e0"
            span, count = self._aggregate(table, f"MAX({value}) - MIN({value}), COUNT({value})")
            return bool(span < WIDEST_COUNTER * count)

        return [
            column.name
            for column in sample.schema.table(table).columns
            if column.kind is Kind.INTEGER
            and found[column.name] is Meaning.NUMERICAL
            and rows[column.name].drop_nulls().n_unique() == SAMPLE_ROWS
            and is_counter(column.name)
        ]


@dataclass(frozen=True)
class _CountedLists(Lists):
    """Known by their lengths alone."""

    quantiles: Rows

    def degrees(self) -> Rows:
        return self.quantiles


class _CountedJoins(Joins):
    """Samples of two tables share few keys, so the store is asked what a key joins."""

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey.sample())
        self._survey = survey
        self._degrees: dict[tuple[str, ForeignKey], tuple[Rows, Rows]] = {}

    def lists(self, child: str, key: ForeignKey, to_child: bool) -> Lists:
        if (child, key) not in self._degrees:
            self._degrees[child, key] = self._survey.degrees(child, key)
        nobody = np.zeros(0, np.int64)
        return _CountedLists(nobody, nobody, 1, self._degrees[child, key][to_child])


def _quantiles(degrees: Rows, rows: Rows, total: int) -> Rows:
    """Where `rows[i]` of `total` have `degrees[i]`, and the rest none. Both extremes are kept."""
    degrees, rows = np.append(degrees, 0), np.append(rows, max(total - rows.sum(), 0))
    order = np.argsort(degrees)
    ranks = np.linspace(0, total - 1, min(total, SAMPLE_ROWS)).round()
    return degrees.take(order[np.searchsorted(rows[order].cumsum(), ranks, side="right")])
