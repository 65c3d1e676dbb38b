"""Computes terms hop by hop: each aggregate is one pass over the rows of one table.

On a temporal task, a target row looks back from its own moment, also through its parents. What is
aggregated over other rows is computed as of each of those rows' own moments, which are no later.
"""

from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from scipy import sparse

from relarium.errors import RelariumError
from relarium.local.timeline import Moments
from relarium_learner.data.codebook import Codebook
from relarium_learner.data.coders import Vocabulary
from relarium_learner.data.joins import Joins, Lists, sorted_by
from relarium_learner.data.layout import MISSING
from relarium_learner.features import loops
from relarium_learner.features.columns import one_hot, read_bag, read_column, read_senses
from relarium_learner.features.loops import Numbers
from relarium_learner.features.spans import NO_ROW, Index, Scope, Spans
from relarium_learner.features.terms import FOR_EVER, Op, Sort, Term

MOST_KEPT_BYTES = 2**29
_Kept = TypeVar("_Kept")
_NO_NUMBERS, _NO_CODES = np.zeros(0), np.zeros(0, np.int32)
_SUMMARY = {
    Op.MIN: loops.MIN,
    Op.MAX: loops.MAX,
    Op.DEVIATION: loops.DEVIATION,
    Op.LATEST: loops.LATEST,
}
_QUANTILES = {Op.LOWER_QUARTILE: 0.25, Op.MEDIAN: 0.5, Op.UPPER_QUARTILE: 0.75}
_ARITHMETIC: dict[Op, Callable[..., Numbers]] = {
    Op.MINUS: np.subtract,
    Op.TIMES: np.multiply,
    Op.OVER: lambda above, below: above / np.where(below == 0, np.nan, below),
    Op.DAYS: lambda later, earlier: np.floor(later) - np.floor(earlier),
    Op.WEEKDAY: lambda days: (np.floor(days) + 3) % 7 + 1,
    Op.HOUR: lambda days: days % 1 * 24,
    Op.MONTH: lambda days: np.where(np.isnan(days), np.nan, _months(days) % 12 + 1),
}


class Computer:
    def __init__(self, joins: Joins, codebook: Codebook) -> None:
        self.database, self.codebook, self._joins = joins.database, codebook, joins
        self.codes = {code.name: code for code in codebook.tables}
        self._timeline = self.database.timeline
        self._kept: LRUCache[Hashable, Any] = LRUCache(MOST_KEPT_BYTES, _bytes)
        self._places: dict[Hashable, Any] = {}
        self.root = self.whole(codebook.target)

    def anchored(self, anchor: Term | None) -> Self:
        """On a static task, a window ends at the `anchor`, a date of the target row."""
        if anchor is not None:
            self.root = Scope(self.codebook.target, None, self.values(anchor, self.root))
        return self

    def whole(self, table: str) -> Scope:
        moments = self._timeline.rows[table] if self._timeline else None
        return self._placed(table, lambda: Scope(table, None, moments))

    def lists(self, link: int) -> Lists:
        code = self.codebook.links[link]
        return self._joins.lists(code.child, code.key, code.to_child)

    def vocabulary(self, category: Term) -> Vocabulary:
        source = category.source
        code = self.codes[source.table]
        return (code.bags if source.op is Op.ITEMS else code.categories)[source.column]

    def follow(self, scope: Scope, link: int) -> Scope:
        """Through a link that brings one row."""

        def make() -> Scope:
            rows = self._index(link, "").spans(scope).firsts()
            return Scope(self.codebook.links[link].ends[0], rows, scope.moments)

        return self._placed((scope, link), make)

    def values(self, term: Term, scope: Scope) -> NDArray[Any]:
        """Codes for a category. Otherwise numbers, with NaN for NULL."""
        if term.op is Op.LOOKUP:
            return self.values(term.of[0], self.follow(scope, term.link))
        if term.link >= 0:
            return self._aggregate(term, scope)
        if term.of:
            return _ARITHMETIC[term.op](*(self.values(part, scope) for part in term.of))
        return self._cells(term, scope)

    def bag(self, term: Term, scope: Scope) -> sparse.csr_array:
        if term.op is Op.LOOKUP:
            return self.bag(term.of[0], self.follow(scope, term.link))
        if term.op is Op.ONE_HOT:
            return one_hot(self.values(term.of[0], scope), self.vocabulary(term).size)
        if term.op is Op.BAG:
            inner = self.bag(term.of[0], self._senders(term))
            spans = self._spans(scope, term.link, "", 0)
            return (spans.matrix(inner.shape[0], term.size) @ inner)[spans.places]
        if term.op is Op.SENSE:
            assert self.codebook.text_model is not None
            bags = read_senses(self.database, term, self.codebook.text_model)
        else:
            bags = read_bag(self.database, self.codes[term.table], term)
        if scope.rows is None:
            return bags
        bags.resize(bags.shape[0] + 1, bags.shape[1])
        return bags[scope.rows]

    def _cells(self, term: Term, scope: Scope) -> NDArray[Any]:
        whole = self._keep(term, lambda: read_column(self.database, self.codes[term.table], term))
        absent = MISSING if term.op is Op.CATEGORY else np.nan
        cells = scope.pick(whole, absent)
        if self._timeline is None or scope.moments is None:
            return cells
        column = self.database.frames[term.table][term.column]
        if not column.dtype.is_temporal():
            return cells
        is_later = scope.pick(self._timeline.moments(column), np.nan) > scope.moments
        return np.where(is_later, cells.dtype.type(absent), cells)

    def _aggregate(self, term: Term, scope: Scope) -> NDArray[Any]:
        spans = self._spans(scope, term.link, term.column, 0)
        if not 0 < term.size < FOR_EVER:
            return self._of_spans(term, spans).take(spans.places)
        older = self._spans(scope, term.link, term.column, term.size)
        until, before = (self._summary(term, s)[:2].take(s.places, 1) for s in (spans, older))
        return _total(term.op, until - before)

    def _of_spans(self, term: Term, spans: Spans) -> NDArray[Any]:
        op = term.op
        found: NDArray[Any]
        if op in (Op.DISTINCT, Op.MODE):
            key = spans.identity, "tally", term.of
            distinct, mode = self._keep(key, lambda: self._tally(term, spans))
            found = mode if op is Op.MODE else distinct.astype(np.float64)
        elif op in _QUANTILES:
            found = self._quantile(term, spans)
        elif op in _SUMMARY:
            found = self._summary(term, spans)[_SUMMARY[op]]
        elif op is Op.SHARE:
            found = self._summary(term, spans)[loops.COUNT] / spans.lengths
        else:
            found = _total(op, self._summary(term, spans))
        return found

    def _summary(self, term: Term, spans: Spans) -> Numbers:
        def make() -> Numbers:
            values = self._inner(term, term.of[0]) if term.of else _NO_NUMBERS
            codes = _NO_CODES if term.where is None else self._inner(term, term.where)
            return loops.summarise(
                values, codes, term.code, spans.members, spans.starts, spans.ends
            )

        return self._keep((spans.identity, term.of, term.where, term.code), make)

    def _tally(self, term: Term, spans: Spans) -> loops.Codes:
        codes, size = self._inner(term, term.of[0]), self.vocabulary(term).size
        return loops.tally(codes, size, spans.members, spans.starts, spans.ends)

    def _quantile(self, term: Term, spans: Spans) -> Numbers:
        """Of whole lists alone: the pasts of a list would each need sorting."""

        def ascending() -> Numbers:
            values, senders = self._inner(term, term.of[0]), self.lists(term.link).senders
            order = np.argsort(values)  # NaN comes last.
            return np.append(values[sorted_by(senders, order[senders[order] > 0])], np.nan)

        values = self._keep((term.link, term.of), ascending)
        known = self._summary(term, spans)[loops.COUNT]
        at = np.where(known > 0, spans.starts + (known - 1) * _QUANTILES[term.op], NO_ROW)
        below, above = values[np.floor(at).astype(np.int64)], values[np.ceil(at).astype(np.int64)]
        between: Numbers = below + (above - below) * (at % 1)
        return between

    def _inner(self, term: Term, part: Term) -> NDArray[Any]:
        scope = self._senders(term)

        def make() -> NDArray[Any]:
            # One kind of array, or Numba would compile each loop for several.
            kind = np.int32 if part.sort is Sort.CATEGORY else np.float64
            values: NDArray[Any] = np.require(self.values(part, scope), kind, ["C", "W"])
            if len(values) != len(self.database.frames[scope.table]):  # The loops check nothing.
                raise RelariumError("A feature reads the wrong table. The model is damaged.")
            return values

        return self._keep((scope, part), make)

    def _senders(self, term: Term) -> Scope:
        return self.whole(self.codebook.links[term.link].ends[0])

    def _index(self, link: int, date: str) -> Index:
        def make() -> Index:
            sender = self.codebook.links[link].ends[0]
            clock: Moments | None = self.whole(sender).moments
            if date:
                op = Op.DATE if date in self.codes[sender].times else Op.YEAR
                clock = self._cells(Term(op, table=sender, column=date), self.whole(sender))
            return Index.of(self.lists(link), clock)

        return self._placed((link, date), make)

    def _spans(self, scope: Scope, link: int, date: str, before: float) -> Spans:
        before *= self._timeline.day if self._timeline else 1
        key = scope, link, date, before
        return self._placed(key, lambda: self._index(link, date).spans(scope, before))

    def _keep(self, key: Hashable, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        values: NDArray[Any] | None = self._kept.get(key)
        if values is None:
            values = make()
            if values.nbytes <= MOST_KEPT_BYTES:
                self._kept[key] = values
        return values

    def _placed(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        if key not in self._places:
            self._places[key] = make()
        found: _Kept = self._places[key]
        return found


def _total(op: Op, summary: Numbers) -> Numbers:
    count, total = summary[loops.COUNT], summary[loops.SUM]
    found: Numbers = total / count if op is Op.MEAN else total if op is Op.SUM else count
    return found


def _months(days: Numbers) -> NDArray[np.int64]:
    whole = np.floor(np.nan_to_num(days)).clip(-1e9, 1e9).astype(np.int64)
    return whole.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _bytes(values: NDArray[Any]) -> int:
    return values.nbytes
