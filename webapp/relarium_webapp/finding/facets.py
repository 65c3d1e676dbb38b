"""The facets of the search, under the parameter names and values that the CTU site has."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from relarium.records import About, Dataset


@dataclass(frozen=True)
class Facet:
    parameter: str
    label: str
    choices: tuple[str, ...]
    """Empty where the datasets bring their own."""
    read: Callable[[Dataset], Sequence[str]]
    needs_all: bool = False
    """Whether a dataset must have every chosen value, or any one."""


def _size(dataset: Dataset) -> list[str]:
    # The unit in which the pages write the size, which rounds to three digits.
    return ["KB" if dataset.size < 999.5e3 else "MB" if dataset.size < 999.5e6 else "GB"]


def _tables(dataset: Dataset) -> list[str]:
    count = dataset.table_count
    return ["0-10" if count <= 10 else "10-30" if count <= 30 else "30+"]


def origin(about: About) -> list[str]:
    return [] if about.synthetic is None else ["Synthetic" if about.synthetic else "Real"]


def domain(about: About) -> list[str]:
    return [about.domain] if about.domain else []


def task(dataset: Dataset) -> list[str]:
    return [dataset.facts.task.capitalize()] if dataset.facts.task else []


_COUNTERS = {
    "Temporal": "date_count",
    "Spatial": "geo_count",
    "LOB": "lob_count",
    "Numeric": "numeric_count",
    "String": "string_count",
}


def _data_types(dataset: Dataset) -> list[str]:
    return [kind for kind, counter in _COUNTERS.items() if getattr(dataset.facts, counter)]


def _presence(parameter: str, things: str, count: Callable[[Dataset], int]) -> Facet:
    choices = f"With {things}", f"Without {things}"
    return Facet(parameter, things.capitalize(), choices, lambda d: [choices[not count(d)]])


FACETS = (
    Facet("databaseSize", "Size", ("KB", "MB", "GB"), _size),
    Facet("tableCount", "Tables", ("0-10", "10-30", "30+"), _tables),
    Facet("type", "Type", ("Real", "Synthetic"), origin),
    Facet("task", "Task", ("Classification", "Regression"), task),
    Facet("domain", "Domain", (), domain),
    Facet("dataType", "Data types", tuple(_COUNTERS), _data_types, needs_all=True),
    _presence("missingValues", "missing values", lambda d: d.facts.null_count),
    _presence("loops", "loops", lambda d: d.facts.has_loop),
    _presence("compoundKeys", "compound keys", lambda d: d.facts.composite_foreign_key_count),
)


def facet_links(dataset: Dataset) -> list[tuple[str, str, str]]:
    """Each fact as label, value, and the query string (without `?`) that finds its like."""
    return [
        (facet.label, value, urlencode({facet.parameter: value}))
        for facet in FACETS
        for value in facet.read(dataset)
    ]
