"""Chooses features without looking at a label: the simplest first, until the budget is spent.

Each hop and each operation has a cost. Terms are made cost by cost, and never more of one cost than
the budget holds, so a schema with countless paths is planned as quickly as a small one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, combinations, islice, zip_longest

from relarium_learner.features.inventory import Inventory
from relarium_learner.features.terms import FOR_EVER, Op, Sort, Term
from relarium_learner.features.walking import Path

HIGHEST_COST = 9
LARGE_TABLE = 2_000_000
"""To aggregate more rows than this costs one more."""
MOST_COUNTED_VALUES = 24
"""Of one category. With more, it also becomes a bag."""
LEADING_VALUES = 8
MOST_FACTORS = 6
"""Products are tried only in a table with no more numbers than this."""
LONGEST_WAY_BACK = 4
ROWS_OF_A_HUB = 50
MOST_NAMED_VALUES = 200
"""A category with more is not counted value by value."""
MOST_SHARED_BAG_ROWS = 200
"""A parent with more children says little of the one child that leads to it."""
MOST_BAGS_OF_A_COST = 32
MOST_BAG_ROWS = 2_000
MOST_BAG_CELLS = 4_000_000

# What each aggregate costs beyond its hop, over a plain term and over another aggregate.
_PLAIN = (
    (Op.MEAN,),
    (Op.SUM, Op.MAX, Op.MIN),
    (Op.DEVIATION, Op.MEDIAN),
    (Op.LOWER_QUARTILE, Op.UPPER_QUARTILE),
)
_NESTED = ((Op.MEAN,), (Op.SUM, Op.MAX), (Op.MIN,))
_OF_DATES = ((Op.MAX, Op.MIN), (), (Op.MEAN,))
_SORTING = (Op.MEDIAN, Op.LOWER_QUARTILE, Op.UPPER_QUARTILE)


@dataclass(frozen=True)
class Place:
    """Where a path stands."""

    table: str
    came_by: int = -1
    is_rooted: bool = True
    """No aggregate lies between it and the target row, so that row's moment is known here."""
    below: Path = ()
    """The latest link that brought many rows, and the few parents taken since."""


@dataclass
class Level:
    """The terms of one cost."""

    numbers: list[Term] = field(default_factory=list)
    dates: list[Term] = field(default_factory=list)
    categories: list[Term] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)


class Planner:
    def __init__(
        self, inventory: Inventory, most: int, is_temporal: bool, windows: Sequence[int]
    ) -> None:
        self._inventory, self._most = inventory, most
        self._is_temporal, self._windows = is_temporal, windows
        self._level, self._bags = cache(self._make_level), cache(self._make_bags)
        self._hops, self._bag_width = cache(self._find_hops), cache(self._find_bag_width)
        self._root = Place(inventory.codebook.target)

    def terms(self) -> Iterator[tuple[Term, int]]:
        """With their costs, ascending."""
        levels = (
            (term, cost)
            for cost in range(HIGHEST_COST + 1)
            for term in self._level(self._root, cost).terms
        )
        return islice(levels, self._most)

    def bags(self, most: int) -> list[tuple[Term, int]]:
        levels = (
            (term, cost) for cost in range(HIGHEST_COST) for term in self._bags(self._root, cost)
        )
        return list(islice(levels, most))

    def _find_hops(self, place: Place) -> list[tuple[int, int, bool, Place]]:
        """Each link onward: its number, its cost, whether it brings one row, and where it leads."""
        inventory, hops = self._inventory, []
        for link in inventory.onward(place.table, place.came_by):
            sender, is_single = inventory.sender(link), inventory.link(link).is_single
            if is_single:
                below = (*place.below, link) if 0 < len(place.below) < LONGEST_WAY_BACK else ()
                if below and inventory.comes_back(below):
                    continue
                cost, there = 1, Place(sender, link, place.is_rooted, below)
            else:
                cost = 2 + inventory.turns_back(place.came_by, link)
                cost += inventory.rows(sender) > LARGE_TABLE
                there = Place(sender, link, False, (link,))
            hops.append((link, cost + 2 * self._is_hub(place), is_single, there))
        return hops

    def _is_hub(self, place: Place) -> bool:
        """What lies beyond a parent that is one of few only tells which of the few it is."""
        rows, every = (self._inventory.rows(at.table) for at in (place, self._root))
        return place.is_rooted and rows <= MOST_COUNTED_VALUES and rows * ROWS_OF_A_HUB < every

    def _make_level(self, place: Place, cost: int) -> Level:
        level = Level()
        if cost < 0:
            return level
        streams = [self._own(place, cost)]
        for link, hop, is_single, there in self._hops(place):
            if cost >= hop:
                reach = self._lookups if is_single else self._aggregates
                streams.append(reach(link, there, cost - hop, place.is_rooted))
        # In turns, so that a wide table does not crowd out the others.
        level.terms = list(islice(_in_turns(streams), self._most))
        sorts = {
            Sort.NUMBER: level.numbers,
            Sort.DATE: level.dates,
            Sort.CATEGORY: level.categories,
        }
        for term in level.terms:
            sorts[term.sort].append(term)
        return level

    def _own(self, place: Place, cost: int) -> Iterator[Term]:
        """The table's columns, and what they give together with what is reached from it."""
        inventory = self._inventory
        if not cost:
            yield from (
                term for term in inventory.columns(place.table) if term.sort is not Sort.BAG
            )
            return
        own, below = self._level(place, 0), self._level(place, cost - 1)
        if cost == 1:
            yield from (Term(Op.DAYS, (b, a)) for a, b in combinations(own.dates, 2))
        else:
            yield from (Term(Op.DAYS, (a, b)) for b in below.dates for a in own.dates[:2])
        if cost == 2:
            timed = [date for date in own.dates if inventory.has_hours(date)]
            yield from (Term(Op.MINUS, (b, a)) for a, b in combinations(timed, 2))
            if place.is_rooted:
                days = [date for date in own.dates if date.op is Op.DATE]
                yield from (Term(op, (date,)) for date in days for op in (Op.MONTH, Op.WEEKDAY))
                yield from (Term(Op.HOUR, (date,)) for date in timed)
        factors = [term for term in own.numbers if term.op is Op.NUMBER]
        if len(factors) > MOST_FACTORS:
            return
        if cost == (3 if place.is_rooted else 1):
            yield from (Term(Op.TIMES, pair) for pair in combinations(factors, 2))
        if cost == (2 if place.is_rooted else 4):
            yield from (Term(Op.OVER, pair) for pair in combinations(factors, 2))
        if cost == 2 and not place.is_rooted:
            above = [t for t in below.numbers if t.op is Op.LOOKUP and t.of[0].op is Op.NUMBER]
            yield from (Term(Op.TIMES, (a, b)) for b in above[:MOST_FACTORS] for a in factors)

    def _lookups(self, link: int, there: Place, cost: int, _: bool) -> Iterator[Term]:
        if not cost and not self._inventory.link(link).to_child:
            yield Term(Op.COUNT, link=link)
        for term in self._level(there, cost).terms:
            yield Term(Op.LOOKUP, (term,), link)

    def _aggregates(self, link: int, there: Place, cost: int, is_rooted: bool) -> Iterator[Term]:
        streams = [
            self._summaries(link, there, cost),
            self._counts(link, there, cost),
            self._conditionals(link, there, cost - 2),
        ]
        if is_rooted and self._windows:
            streams.append(self._windowed(link, there, cost))
        return chain([Term(Op.COUNT, link=link)] * (not cost), _in_turns(streams))

    def _summaries(self, link: int, there: Place, cost: int) -> Iterator[Term]:
        for extra in range(min(cost + 1, len(_PLAIN))):
            inner = self._level(there, cost - extra)
            for term in chain(inner.numbers, inner.dates):
                ops = (
                    _OF_DATES if term.sort is Sort.DATE else _NESTED if _is_nested(term) else _PLAIN
                )
                for op in ops[extra] if extra < len(ops) else ():
                    if not (self._is_temporal and op in _SORTING):
                        yield Term(op, (term,), link)

    def _counts(self, link: int, there: Place, cost: int) -> Iterator[Term]:
        for term, codes in self._values(there, cost):
            yield from (
                Term(Op.COUNT, (), link, where=term, code=c) for c in codes[:LEADING_VALUES]
            )
        for term, codes in self._values(there, cost - 1):
            yield Term(Op.DISTINCT, (term,), link)
            if not 0 < len(codes) <= LEADING_VALUES:
                yield Term(Op.MODE, (term,), link)
            yield from (
                Term(Op.SHARE, (), link, where=term, code=c) for c in codes[:LEADING_VALUES]
            )
            for code in codes[LEADING_VALUES:MOST_COUNTED_VALUES]:
                yield Term(Op.COUNT, (), link, where=term, code=code)

    def _conditionals(self, link: int, there: Place, cost: int) -> Iterator[Term]:
        for extra, op in enumerate((Op.MEAN, Op.SUM)):
            for spent in range(cost - extra + 1):
                numbers = [t for t in self._level(there, spent).numbers if not _is_nested(t)]
                for where, codes in self._values(there, cost - extra - spent):
                    for code in codes[:LEADING_VALUES] if len(codes) <= MOST_COUNTED_VALUES else ():
                        for term in numbers:
                            if term.source.column != where.source.column:
                                yield Term(op, (term,), link, where=where, code=code)

    def _windowed(self, link: int, there: Place, cost: int) -> Iterator[Term]:
        date = ""
        if not self._is_temporal:
            if not (dates := self._level(there, 0).dates):
                return
            date = dates[0].column
        # On a temporal task every aggregate looks back, so it needs no endless window.
        sizes = [*self._windows, *[FOR_EVER] * (not self._is_temporal)]
        if cost == 1:
            yield from (Term(Op.COUNT, (), link, column=date, size=size) for size in sizes)
        for term in self._level(there, cost - 1).numbers:
            yield Term(Op.LATEST, (term,), link, column=date, size=FOR_EVER)
        for extra, op in ((2, Op.MEAN), (3, Op.SUM)):
            for term in self._level(there, cost - extra).numbers:
                yield from (Term(op, (term,), link, column=date, size=size) for size in sizes)
        if not self._is_temporal:
            inner = self._level(there, cost - 2)
            for term in chain(inner.numbers, inner.dates):
                for op in (Op.MIN, Op.MAX):
                    yield Term(op, (term,), link, column=date, size=FOR_EVER)

    def _values(self, place: Place, cost: int) -> Iterator[tuple[Term, list[int]]]:
        for term in self._level(place, cost).categories:
            if not _is_nested(term):
                codes = self._inventory.frequent(term.source)
                yield term, codes if len(codes) <= MOST_NAMED_VALUES else []

    def _make_bags(self, place: Place, cost: int) -> list[Term]:
        inventory = self._inventory
        found: list[Term] = []
        if self._is_hub(place):
            return found
        is_shared = place.came_by >= 0 and inventory.link(place.came_by).is_single
        is_shared = is_shared and inventory.is_shared(place.came_by)
        if not cost:
            for term in inventory.columns(place.table):
                if term.sort is Sort.BAG:
                    found.append(term)
                elif term.sort is Sort.CATEGORY and not place.is_rooted:
                    is_wide = len(inventory.frequent(term)) > MOST_COUNTED_VALUES
                    found += [Term(Op.ONE_HOT, (term,))] * is_wide
        for link, hop, is_single, there in self._hops(place):
            if cost < hop or inventory.turns_back(place.came_by, link):
                continue
            if is_shared and not is_single and inventory.usual_length(link) > MOST_SHARED_BAG_ROWS:
                continue
            for term in self._bags(there, cost - hop):
                if size := self._bag_rows(place, term):
                    op = Op.LOOKUP if is_single else Op.BAG
                    found.append(Term(op, (term,), link, size=size * (not is_single)))
        return found[:MOST_BAGS_OF_A_COST]

    def _bag_rows(self, place: Place, inner: Term) -> int:
        """How many rows a bag may sum, so that the bags of any table on its path fit in memory."""
        rows = max(self._inventory.rows(place.table), self._inventory.rows(self._root.table), 1)
        return min(MOST_BAG_ROWS, int(MOST_BAG_CELLS / rows / self._bag_width(inner)))

    def _find_bag_width(self, term: Term) -> float:
        """About how many items a row's bag holds."""
        if not term.of or term.op is Op.ONE_HOT:
            return 1 if term.of else self._inventory.items(term)
        inner = self._bag_width(term.of[0])
        if term.op is Op.LOOKUP:
            return inner
        return inner * min(term.size, self._inventory.usual_length(term.link)) + 1


def _is_nested(term: Term) -> bool:
    return (term.link >= 0 and term.op is not Op.LOOKUP) or any(map(_is_nested, term.of))


def _in_turns(streams: Sequence[Iterable[Term]]) -> Iterator[Term]:
    return filter(None, chain.from_iterable(zip_longest(*streams)))
