"""Says in words what a term computes, as `mean of loan → account → order.amount`."""

from collections import Counter

from relarium_learner.data.codebook import Codebook
from relarium_learner.data.layout import MISSING, RARE
from relarium_learner.features.terms import EVERY_PAIR, FOR_EVER, Op, Term
from relarium_learner.learner import Influence

ARROW = " → "
_JOINED = {Op.DAYS: "days from {1} to {0}", Op.MINUS: "{0} minus {1}", Op.TIMES: "{0} times {1}"}
_JOINED |= {Op.OVER: "{0} over {1}"}
_SILENT = (Op.LOOKUP, Op.ONE_HOT)
_NAMES = {Op.MIN: "minimum", Op.MAX: "maximum", Op.DISTINCT: "distinct values"}


class Wording:
    def __init__(self, codebook: Codebook, unit: str) -> None:
        """`unit` is that of a window."""
        self._codebook, self._unit = codebook, unit
        self._codes = {code.name: code for code in codebook.tables}
        twins = Counter(link.ends for link in codebook.links)
        self._steps = [
            link.ends[0]
            if twins[link.ends] == 1
            else f"{link.ends[0]}({'' if link.to_child else 'by '}{'+'.join(link.key.columns)})"
            for link in codebook.links
        ]

    def path(self, links: tuple[int, ...]) -> str:
        return ARROW.join([self._codebook.target, *(self._steps[link] for link in links)])

    def table(self, links: tuple[int, ...]) -> str:
        return self._codebook.links[links[-1]].ends[0] if links else self._codebook.target

    def name(self, term: Term) -> str:
        return self._say(term, self._codebook.target)

    def influence(self, term: Term) -> Influence:
        links = term.links
        if term.op is Op.COLOURS:
            children = f"the children of {self._codebook.target}"
            return Influence(self.name(term), children, children, 0)
        return Influence(self.name(term), self.path(links), self.table(links), 0)

    def _say(self, term: Term, here: str) -> str:
        op = term.op
        if op is Op.COLOURS:
            if not term.size:
                what = "pairs" if term.code == EVERY_PAIR else "combinations"
                return f"{what} of categories in the children of {here}"
            start = "every category" if term.code < 0 else f"category {term.code + 1}"
            return f"shapes within {term.size} links among the children of {here}, by {start}"
        if term.table:
            is_plain = op in (Op.NUMBER, Op.DATE, Op.CATEGORY)
            name = f"{here}.{term.column}"
            return name if is_plain else f"{op} of {name}"
        if op in _JOINED:
            return _JOINED[op].format(*(self._enclosed(part, here) for part in term.of))
        if term.link >= 0:
            here += ARROW + self._steps[term.link]
        said = self._enclosed(term.of[0], here) if term.of else here
        if op in _SILENT:
            return self._say(term.of[0], here)
        said = f"{_NAMES.get(op, op.replace('_', ' '))} of {said}"
        if term.where is not None:
            said += f" where {self._say(term.where, self._steps[term.link])} {self._is(term)}"
        if term.size and op is not Op.BAG and (term.column or term.size < FOR_EVER):
            said += " so far" if term.size == FOR_EVER else f" in the last {term.size} {self._unit}"
        return said

    def _enclosed(self, term: Term, here: str) -> str:
        inner = term
        while inner.op in _SILENT:
            inner = inner.of[0]
        is_long = inner.op in _JOINED or inner.where is not None
        return f"({self._say(term, here)})" if is_long else self._say(term, here)

    def _is(self, term: Term) -> str:
        assert term.where is not None
        if term.code == MISSING:
            return "is NULL"
        source = term.where.source
        return (
            f"is {self._codes[source.table].categories[source.column].names[term.code - RARE - 1]}"
        )
