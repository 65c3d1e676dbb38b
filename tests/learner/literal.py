"""What a term means, row by row and with no shortcut: the oracle of the features."""

import math
import statistics
from collections import Counter
from datetime import date

import numpy as np

from relarium_learner.data.layout import RARE
from relarium_learner.features.terms import FOR_EVER, Op

DAY = 86_400e6
EPOCH = date(1970, 1, 1)
SUMMARIES = {
    Op.MEAN: statistics.fmean,
    Op.MIN: min,
    Op.MAX: max,
    Op.DEVIATION: statistics.pstdev,
    Op.MEDIAN: statistics.median,
    Op.LOWER_QUARTILE: lambda values: np.quantile(values, 0.25),
    Op.UPPER_QUARTILE: lambda values: np.quantile(values, 0.75),
    Op.LATEST: lambda values: values[-1],
}
ARITHMETIC = {
    Op.MINUS: lambda a, b: a - b,
    Op.TIMES: lambda a, b: a * b,
    Op.OVER: lambda a, b: a / b if b else None,
    Op.DAYS: lambda a, b: math.floor(a) - math.floor(b),
    Op.MONTH: lambda a: date.fromordinal(EPOCH.toordinal() + int(a)).month,
    Op.WEEKDAY: lambda a: date.fromordinal(EPOCH.toordinal() + int(a)).isoweekday(),
}


class Literal:
    """None stands for NULL. On a static task, a `moment` is the anchor in days."""

    def __init__(self, database, codebook):
        self.timeline, self.codebook = database.timeline, codebook
        self.rows = {name: frame.to_dicts() for name, frame in database.frames.items()}
        self.codes = {code.name: code for code in codebook.tables}
        self.found = {}

    def value(self, term, row, moment):
        if (term, row, moment) not in self.found:
            self.found[term, row, moment] = self._value(term, row, moment)
        return self.found[term, row, moment]

    def _value(self, term, row, moment):
        if term.table:
            return self.cell(term, row, moment)
        if term.link < 0:
            parts = [self.value(part, row, moment) for part in term.of]
            return None if None in parts else ARITHMETIC[term.op](*parts)
        table, others = self.senders(term, row, moment)
        if term.op is Op.LOOKUP:
            return self.value(term.of[0], others[0] if others else None, moment)
        return self.aggregate(term, table, others)

    def cell(self, term, row, moment):
        cell = None if row is None else self.rows[term.table][row][term.column]
        if term.op is Op.CATEGORY:
            names = self.codes[term.table].categories[term.column].names
            known = RARE + 1 + names.index(str(cell)) if str(cell) in names else RARE
            return 0 if cell is None else known
        if not isinstance(cell, date):
            return cell
        days = (cell - EPOCH).days
        return None if self.timeline and days * DAY > moment else days

    def senders(self, term, row, moment):
        link = self.codebook.links[term.link]
        (sender, receiver), sides = link.ends, (link.key.columns, link.key.parent_columns)
        theirs, ours = sides[::-1] if link.to_child else sides
        key = [None] if row is None else [self.rows[receiver][row][name] for name in ours]
        found = [
            at
            for at, other in enumerate(self.rows[sender])
            if None not in key and [other[name] for name in theirs] == key
        ]
        if self.timeline:
            clock, unit = self.timeline.rows[sender], DAY
        elif term.column:
            dates = [other[term.column] for other in self.rows[sender]]
            clock, unit = [day and (day - EPOCH).days for day in dates], 1
        else:
            return sender, found
        found = [at for at in found if None not in (clock[at], moment) and clock[at] <= moment]
        if 0 < term.size < FOR_EVER:
            found = [at for at in found if clock[at] > moment - term.size * unit]
        return sender, sorted(found, key=lambda at: clock[at])

    def aggregate(self, term, table, others):
        def inner(part, row):
            return self.value(part, row, self.timeline.rows[table][row] if self.timeline else None)

        chosen = [r for r in others if term.where is None or inner(term.where, r) == term.code]
        if term.op is Op.COUNT:
            return len(chosen)
        if term.op is Op.SHARE:
            return len(chosen) / len(others) if others else None
        values = [v for r in chosen if (v := inner(term.of[0], r)) is not None]
        if term.op is Op.SUM:
            return sum(values)
        if term.op is Op.DISTINCT:
            return len(set(values) - {0})
        if term.op is Op.MODE:
            seen, mode = Counter(), 0
            for code in filter(None, values):
                seen[code] += 1
                mode = code if seen[code] > seen[mode] else mode
            return mode
        return SUMMARIES[term.op](values) if values else None
