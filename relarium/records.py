"""What the API says about datasets, boards and entries. The site and the client share these."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from relarium.frozen import Frozen

DIAGRAM = "schema.svg"


class About(Frozen):
    """What people say about a dataset. An unknown fact is empty."""

    title: str
    domain: str = ""
    synthetic: bool | None = None
    description: str = ""
    licence: str = ""
    credit: str = ""


class File(Frozen):
    name: str
    sha256: str
    size: int


class Dataset(About):
    name: str
    version: str
    """A hash of the schema and the rows."""
    published_at: datetime
    table_count: int
    row_count: int
    size: int
    """Bytes in MariaDB, indexes included."""
    tasks: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    notes: tuple[str, ...] = ()
    """What migration left out or rewrote."""


class Provenance(StrEnum):
    REPRODUCED = "reproduced"
    SCORED = "scored"
    SELF_REPORTED = "self-reported"
    PUBLISHED = "published"

    @property
    def is_ranked(self) -> bool:
        return self in (Provenance.REPRODUCED, Provenance.SCORED)


class Entry(Frozen):
    id: int
    url: str
    board: str
    version: str
    model: str
    author: str
    provenance: Provenance
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]] = {}
    details: dict[str, Any] = {}
    """How the entry was made, as its author tells it: seed, seconds, hardware."""
    created_at: datetime
    rank: int | None = None
    ignored_rows: int = 0


class Board(Frozen):
    name: str
    version: str
    metric: str
    entries: tuple[Entry, ...]
    """Ranked entries, best first, then the others."""


class Connection(Frozen):
    """The public guest login."""

    host: str
    port: int
    user: str
    password: str
