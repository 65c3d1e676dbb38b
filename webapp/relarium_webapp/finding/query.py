"""Reads a search from an address, in every spelling that the CTU site has used, and writes one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlencode

from relarium.errors import RelariumError
from relarium_webapp.finding.facets import FACETS
from relarium_webapp.finding.words import fold, words

MOST_WORDS = 12

# An earlier release of the CTU site had these.
_FORMER = {
    ("dataType", "Date"): ("dataType", "Temporal"),
    ("dataType", "Geo"): ("dataType", "Spatial"),
    ("missingData", "Missing data"): ("missingValues", "With missing values"),
    ("missingData", "Complete data"): ("missingValues", "Without missing values"),
}

Choice = tuple[str, str]
"""A facet's parameter, and one of its values."""


@dataclass(frozen=True)
class Query:
    text: str = ""
    choices: tuple[Choice, ...] = ()

    @classmethod
    def parse(cls, pairs: Iterable[tuple[str, str]], known: Mapping[str, Sequence[str]]) -> Self:
        """`known` has each facet's values. Any other value is kept, and finds nothing."""
        text, choices = "", []
        for key, given in pairs:
            name, value = re.sub(r"\[\d*\]$", "", key), given.strip()
            name, value = _FORMER.get((name, value), (name, value))
            if name == "q":
                text = value
            elif name in known and value:
                # The plus of an unescaped `30+` arrives as a space.
                spelt = (v for v in known[name] if fold(value) in (fold(v), v.removesuffix("+")))
                choices.append((name, value if value in known[name] else next(spelt, value)))
        if len(words(text)) > MOST_WORDS:
            raise RelariumError(f"A search takes up to {MOST_WORDS} words. Leave some out.")
        return cls(text, tuple(dict.fromkeys(choices)))

    def __str__(self) -> str:
        return urlencode([("q", self.text)] * bool(self.text) + list(self.choices))

    def chosen(self, parameter: str) -> list[str]:
        return [value for name, value in self.choices if name == parameter]

    def without(self, choice: Choice) -> Self:
        return replace(self, choices=tuple(other for other in self.choices if other != choice))

    @property
    def labelled(self) -> list[tuple[str, Choice]]:
        labels = {facet.parameter: facet.label for facet in FACETS}
        return [(labels[choice[0]], choice) for choice in self.choices]
