"""What the API and the page say about published scores."""

from relarium.frozen import Frozen
from relarium.records import HistoricScore, Provenance, Reference


class Source(Frozen):
    name: str
    title: str
    citation: str
    protocol: str
    caveat: str
    """Why its figures cannot be set against the board's."""


class PublishedScore(Frozen):
    model: str
    metric: str
    value: float
    decimals: int
    """The precision of the source, which a page must not overstate."""
    table: str
    """Where in the source the figure stands."""
    validation: float | None = None
    """The score that chose the run, where the source has a test set as well."""
    test_rows: int | None = None


class Publication(Frozen):
    """One source's scores on one task."""

    source: Source
    scores: tuple[PublishedScore, ...]


class Withheld(Frozen):
    source: str
    reason: str


class Published(Frozen):
    provenance: Provenance = Provenance.PUBLISHED
    publications: tuple[Publication, ...] = ()
    history: tuple[HistoricScore, ...] = ()
    """What authors entered on the CTU site."""
    references: tuple[Reference, ...] = ()
    withheld: tuple[Withheld, ...] = ()
