"""Finds datasets by words and facets, and counts what each further choice would find."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from relarium.records import Dataset
from relarium_webapp.datasets import find_schema, list_datasets
from relarium_webapp.finding.absent import Absent, list_absent
from relarium_webapp.finding.facets import FACETS, Facet, domain, origin
from relarium_webapp.finding.index import Document, Match
from relarium_webapp.finding.query import Query
from relarium_webapp.finding.words import fold, words
from relarium_webapp.memory import remembered
from relarium_webapp.site import Site

Traits = Mapping[str, Sequence[str]]
"""A dataset's values, by the facet's parameter."""


@dataclass(frozen=True)
class Option:
    value: str
    count: int
    is_chosen: bool


@dataclass(frozen=True)
class Results:
    query: Query
    hits: Sequence[tuple[Dataset, Match]]
    absent: Sequence[Absent]
    facets: Sequence[tuple[Facet, Sequence[Option]]]
    total: int


@dataclass(frozen=True)
class _Shelf:
    """Read at one moment, so that a publication during a search cannot put its parts at odds."""

    datasets: Sequence[Dataset]
    absent: Sequence[Absent]
    traits: Mapping[str, Traits]
    documents: Mapping[str, Document]
    values: Mapping[str, Sequence[str]]
    """Of each facet."""

    def matches(self, query: Query) -> dict[str, Match]:
        if not (sought := words(query.text)):
            return dict.fromkeys(self.documents, Match())
        found = {name: document.match(sought) for name, document in self.documents.items()}
        return {name: match for name, match in found.items() if match}


def search(site: Site, parameters: Iterable[tuple[str, str]]) -> Results:
    shelf = _shelf(site)
    query = Query.parse(parameters, shelf.values)
    matches = shelf.matches(query)
    wanted = [(facet, chosen) for facet in FACETS if (chosen := query.chosen(facet.parameter))]
    failed = {name: _failed(shelf.traits[name], wanted) for name in matches}
    scores = {name: match.score for name, match in matches.items() if not failed[name]}
    here = [dataset for dataset in shelf.datasets if dataset.name in matches]

    def options(facet: Facet) -> list[Option]:
        # A value that is ORed widens the search, so its own facet must not narrow its count.
        forgiven = set() if facet.needs_all else {facet.parameter}
        pool = (shelf.traits[d.name] for d in here if failed[d.name] <= forgiven)
        counts = Counter(value for traits in pool for value in traits[facet.parameter])
        chosen = query.chosen(facet.parameter)
        values = dict.fromkeys([*shelf.values[facet.parameter], *chosen])
        listed = [Option(value, counts[value], value in chosen) for value in values]
        return [option for option in listed if facet.choices or option.count or option.is_chosen]

    hits = sorted((d for d in here if d.name in scores), key=lambda d: -scores[d.name])
    absent = sorted((a for a in shelf.absent if a.name in scores), key=lambda a: -scores[a.name])
    return Results(
        query=query,
        hits=[(dataset, matches[dataset.name]) for dataset in hits],
        absent=absent,
        facets=[(facet, options(facet)) for facet in FACETS],
        total=len(shelf.datasets),
    )


def _failed(traits: Traits, wanted: Iterable[tuple[Facet, Sequence[str]]]) -> set[str]:
    """The facets that rule a dataset out."""
    failed = set()
    for facet, chosen in wanted:
        held = [value in traits.get(facet.parameter, ()) for value in chosen]
        if not (all(held) if facet.needs_all else any(held)):
            failed.add(facet.parameter)
    return failed


@remembered
def _shelf(site: Site) -> _Shelf:
    datasets = sorted(list_datasets(site), key=lambda dataset: fold(dataset.title))
    absent = list_absent(site)
    documents = {a.name: Document.of(a.name, a.about) for a in absent}
    traits: dict[str, Traits] = {
        a.name: {"type": origin(a.about), "domain": domain(a.about), "task": [a.task.capitalize()]}
        for a in absent
    }
    for dataset in datasets:
        aliases = dataset.history.alternative_names if dataset.history else ""
        schema = find_schema(site, dataset.name)
        documents[dataset.name] = Document.of(dataset.name, dataset, aliases, schema)
        traits[dataset.name] = {facet.parameter: facet.read(dataset) for facet in FACETS}
    values = {
        facet.parameter: facet.choices
        or sorted({v for held in traits.values() for v in held.get(facet.parameter, ())}, key=fold)
        for facet in FACETS
    }
    return _Shelf(datasets, absent, traits, documents, values)
