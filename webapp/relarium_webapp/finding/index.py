"""What can be found in a dataset, and how well a query's words fit it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from relarium.records import About
from relarium.schema import Schema
from relarium_webapp.finding.words import fit, spelling

NAME, ALIAS, TABLE, PROSE, COLUMN = 20, 10, 4, 3, 2


@dataclass(frozen=True)
class Place:
    table: str
    column: str | None = None


@dataclass(frozen=True)
class Match:
    score: int = 0
    places: tuple[Place, ...] = ()
    """The tables and columns that hold a word, the best first."""


@dataclass(frozen=True)
class Document:
    fields: tuple[tuple[int, str], ...]
    """A weight and a spelling each."""
    places: tuple[tuple[Place, str, str], ...]
    """Each with its own spelling, and for a column its table's."""
    everything: str

    @classmethod
    def of(cls, name: str, about: About, aliases: str = "", schema: Schema | None = None) -> Self:
        texts = (NAME, name), (NAME, about.title), (ALIAS, aliases)
        prose = (PROSE, about.description), (PROSE, about.domain)
        fields = tuple((weight, spelling(text)) for weight, text in (*texts, *prose))
        places = []
        for table in schema.tables if schema else ():
            spelt = spelling(table.name)
            places.append((Place(table.name), spelt, ""))
            places += [(Place(table.name, c), spelling(c), spelt) for c in table.column_names]
        spellings = {spelt for _, spelt in fields} | {spelt for _, spelt, _ in places}
        return cls(fields, tuple(places), "".join(spellings))

    def match(self, words: Sequence[str]) -> Match | None:
        """Every word must be somewhere, and counts where it fits best."""
        if not all(word in self.everything for word in words):
            return None
        total, scores = 0, dict[int, int]()
        for word in words:
            best = max(weight * fit(word, spelt) for weight, spelt in self.fields)
            for number, (place, spelt, _) in enumerate(self.places):
                if word in spelt:
                    score = (TABLE if place.column is None else COLUMN) * fit(word, spelt)
                    scores[number] = scores.get(number, 0) + score
                    best = max(best, score)
            total += best

        def worth(number: int) -> tuple[int, int]:
            _, spelt, table = self.places[number]
            covered = sum(word in spelt or word in table for word in words) if words[1:] else 1
            return covered, scores[number]

        ranked = sorted(scores, key=worth, reverse=True)
        return Match(total, tuple(self.places[number][0] for number in ranked))
