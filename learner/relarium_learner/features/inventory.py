"""What the planner knows of a database's past: its columns as terms, and their frequent values."""

import re
from functools import cache

import numpy as np
import polars as pl

from relarium_learner.data.codebook import LinkCode
from relarium_learner.data.detection import is_named_as_code
from relarium_learner.data.layout import MISSING, RARE
from relarium_learner.features.columns import MOST_CHARACTERS, YEARS
from relarium_learner.features.computer import Computer
from relarium_learner.features.terms import Op, Term
from relarium_learner.features.walking import Path

SAMPLE_ROWS = 50_000
LETTERS_OF_A_WORD = 6
_YEAR = re.compile("year|season|(?<![a-z])yr", re.IGNORECASE)


class Inventory:
    def __init__(self, past: Computer) -> None:
        self.past, self.codebook = past, past.codebook
        self.columns, self.frequent = cache(self._columns), cache(self._frequent)
        self.has_hours, self.comes_back = cache(self._has_hours), cache(self._comes_back)
        self.usual_length = cache(self._usual_length)
        self.into: dict[str, list[int]] = {code.name: [] for code in self.codebook.tables}
        for number, link in enumerate(self.codebook.links):
            self.into[link.ends[1]].append(number)
        self._ends = [link.ends for link in self.codebook.links]
        keys: dict[object, int] = {}
        self._keys = [keys.setdefault((c.child, c.key), len(keys)) for c in self.codebook.links]

    def link(self, number: int) -> LinkCode:
        return self.codebook.links[number]

    def sender(self, link: int) -> str:
        return self._ends[link][0]

    def rows(self, table: str) -> int:
        return len(self.past.database.frames[table])

    def turns_back(self, came_by: int, link: int) -> bool:
        return came_by >= 0 and came_by != link and self._keys[came_by] == self._keys[link]

    def onward(self, table: str, came_by: int) -> list[int]:
        """A path turns back only from a parent, to reach its other children."""
        return [
            link
            for link in self.into[table]
            if not self.turns_back(came_by, link)
            or (self.link(came_by).is_single and not self.link(link).is_single)
        ]

    def is_shared(self, link: int) -> bool:
        """Whether several rows get the same row through it."""
        back = (other for other in self.into[self.sender(link)] if self.turns_back(link, other))
        return any(not self.link(other).is_single for other in back)

    def items(self, column: Term) -> float:
        """About how many words or items a cell holds."""
        texts = self.past.database.frames[column.table][column.column].head(SAMPLE_ROWS)
        lengths = texts.alias("text").cast(pl.String).str.len_bytes().fill_null(0).to_numpy()
        return (
            1
            + float(lengths.clip(max=MOST_CHARACTERS).sum()) / (len(texts) or 1) / LETTERS_OF_A_WORD
        )

    def _usual_length(self, link: int) -> float:
        """Of the list that a sender is in. So a hub counts as often as it has members."""
        lengths = self.past.lists(link).lengths()
        return float(lengths @ lengths / max(lengths.sum(), 1))

    def _comes_back(self, path: Path) -> bool:
        """Whether children, and then parents of theirs, lead to the row that they came from."""
        if self.sender(path[-1]) != self._ends[path[0]][1]:
            return False
        scope, lists = self.past.whole(self.sender(path[0])), self.past.lists(path[0])
        for link in path[1:]:
            scope = self.past.follow(scope, link)
        reached = scope.pick(lists.receivers, 0)
        return bool((reached[reached > 0] == lists.senders[reached > 0]).all())

    def _columns(self, table: str) -> list[Term]:
        code, database = self.past.codes[table], self.past.database
        declared, chosen = database.declared.table(table), database.meanings.get(table, {})
        foreign = {name for key in declared.foreign_keys for name in key.columns}
        keys = foreign | set(declared.primary_key)
        keys |= {
            name
            for child in database.declared.tables
            for key in child.foreign_keys
            if key.parent == table
            for name in key.parent_columns
        }
        found = [(Op.DATE, name) for name in code.times]
        for name in code.numbers:
            is_year = _YEAR.search(name) and self._holds_years(table, name)
            found.append((Op.YEAR if is_year else Op.NUMBER, name))
        for name in code.categories:
            found.append((Op.CATEGORY, name))
            if name in chosen or not declared.column(name).kind.is_numeric:
                continue
            is_measure = name not in keys and not is_named_as_code(name)
            may_be_year = is_measure or (name not in foreign and _YEAR.search(name))
            if may_be_year and self._holds_years(table, name):
                found.append((Op.YEAR, name))
            elif is_measure:
                found += [(Op.NUMBER, name)] * (len(code.categories[name].names) > 2)
        found += [(Op.ITEMS, name) for name in code.bags]
        found += [(op, name) for name in code.texts for op in (Op.WORDS, Op.LENGTH)]
        return [Term(op, table=table, column=name) for op, name in found]

    def _holds_years(self, table: str, name: str) -> bool:
        values = self.past.database.frames[table][name]
        if not values.dtype.is_integer():
            return False
        least, most = values.min(), values.max()
        return (
            isinstance(least, int)
            and isinstance(most, int)
            and YEARS[0] <= least <= most <= YEARS[1]
        )

    def _frequent(self, column: Term) -> list[int]:
        """The codes that occur, the most frequent first."""
        counts = np.bincount(self._sample(column), minlength=RARE + 1)
        counts[RARE] = 0
        if counts[MISSING] == counts.sum():
            return []
        order: list[int] = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        return order

    def _has_hours(self, column: Term) -> bool:
        return bool((self._sample(column) % 1 > 0).any())

    def _sample(self, column: Term) -> np.ndarray:
        return self.past.values(column, self.past.whole(column.table))[:SAMPLE_ROWS]
