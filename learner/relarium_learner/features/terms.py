"""A feature is a term: a column, or an operation on other terms. Terms are saved with a model."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

FOR_EVER = 10**9
"""The length of a window that has no start."""
EVERY_CATEGORY, EVERY_PAIR = -1, -2
"""As the `code` of `COLOURS`: what a row's first colour is made of."""


class Op(StrEnum):
    # Of a column.
    NUMBER = auto()
    DATE = auto()
    YEAR = auto()
    CATEGORY = auto()
    WORDS = auto()
    SENSE = auto()
    """The vector that a language model gives a text."""
    ITEMS = auto()
    LENGTH = auto()
    # Of terms of the same row.
    MONTH = auto()
    WEEKDAY = auto()
    HOUR = auto()
    DAYS = auto()
    """From the second date to the first, by the calendar."""
    MINUS = auto()
    TIMES = auto()
    OVER = auto()
    ONE_HOT = auto()
    # Through a link to one row.
    LOOKUP = auto()
    # Through a link to many rows.
    COUNT = auto()
    SHARE = auto()
    MEAN = auto()
    SUM = auto()
    MIN = auto()
    MAX = auto()
    DEVIATION = auto()
    MEDIAN = auto()
    LOWER_QUARTILE = auto()
    UPPER_QUARTILE = auto()
    LATEST = auto()
    DISTINCT = auto()
    MODE = auto()
    BAG = auto()
    # Of all that a target row owns.
    COLOURS = auto()


class Sort(Enum):
    NUMBER = auto()
    DATE = auto()
    """In days since 1970."""
    CATEGORY = auto()
    BAG = auto()
    """Sparse counts."""


class Term(NamedTuple):
    op: Op
    of: tuple["Term", ...] = ()
    link: int = -1
    """Its position in the codebook. The terms in `of` and `where` are then its sender's."""
    table: str = ""
    column: str = ""
    """What a column's term reads. In an aggregate of a static task: the date of its window."""
    where: "Term | None" = None
    """A category. Only rows where it has the value `code` are aggregated."""
    code: int = 0
    size: int = 0
    """A window's days or steps, the most rows that a bag sums, or the rounds of `COLOURS`."""

    @property
    def sort(self) -> Sort:
        if self.op in _KEEPING:
            return self.of[0].sort
        return _SORTS.get(self.op, Sort.NUMBER)

    @property
    def source(self) -> "Term":
        """The term of the column at the end of its first path."""
        return self.of[0].source if self.of else self

    def reading(self, op: Op) -> "Term":
        """The same, with its column read in another way."""
        return self._replace(of=(self.of[0].reading(op),)) if self.of else self._replace(op=op)

    @property
    def links(self) -> tuple[int, ...]:
        """Its longest path."""
        parts = self.of or ((self.where,) if self.where else ())
        below = max((part.links for part in parts), key=len, default=())
        return (self.link, *below) if self.link >= 0 else below


_KEEPING = frozenset({Op.LOOKUP, Op.MIN, Op.MAX, Op.MEAN, Op.LATEST, Op.MODE})
_SORTS = {
    Op.DATE: Sort.DATE,
    Op.YEAR: Sort.DATE,
    Op.CATEGORY: Sort.CATEGORY,
    **dict.fromkeys((Op.WORDS, Op.SENSE, Op.ITEMS, Op.ONE_HOT, Op.BAG, Op.COLOURS), Sort.BAG),
}
