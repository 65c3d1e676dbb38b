"""What the API says about datasets, boards, entries and jobs. Site and client share these."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from relarium.frozen import Frozen

DIAGRAM = "schema.svg"
LARGEST_DETAILS = 16_000
"""Characters of JSON, in an entry's details and again in its settings."""
LEASE_SECONDS = 60
LONGEST_CAUSE = 500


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


class Facts(Frozen):
    """What CTU's search filters on, under the names that `meta.information` has there."""

    row_max: int
    null_count: int
    column_count: int
    geo_count: int
    date_count: int
    lob_count: int
    string_count: int
    numeric_count: int
    primary_key_count: int
    foreign_key_count: int
    composite_foreign_key_count: int
    self_referencing_table_count: int
    has_loop: bool
    target_table: str | None = None
    target_column: str | None = None
    target_id: str | None = None
    target_timestamp: str | None = None
    task: str | None = None
    instance_count: int | None = None
    class_count: int | None = None
    majority_class_ratio: float | None = None


class Reference(Frozen):
    text: str
    url: str


class HistoricScore(Frozen):
    """A score as it was entered on the CTU site, under its author's own protocol."""

    target: str
    algorithm: str
    author: str
    author_url: str
    measure: str
    value: str
    note: str


class History(Frozen):
    """What the CTU repository recorded about a database."""

    alternative_names: str = ""
    is_primary_version: bool = True
    is_hidden: bool = False
    modifications: str = ""
    licence_url: str = ""
    source_url: str = ""
    references: tuple[Reference, ...] = ()
    scores: tuple[HistoricScore, ...] = ()


class Dataset(About):
    name: str
    version: str
    """A hash of the schema and the rows."""
    published_at: datetime
    table_count: int
    row_count: int
    size: int
    """Bytes in MariaDB, indexes included."""
    facts: Facts
    history: History | None = None
    tasks: tuple[str, ...] = ()
    files: tuple[File, ...] = ()
    notes: tuple[str, ...] = ()
    """What migration left out or rewrote."""


class Score(Frozen):
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]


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
    seed: int | None = None
    links: tuple[str, ...] = ()
    settings: dict[str, Any] = {}
    seconds: float | None = None
    """How long the run took."""
    hardware: str | None = None
    details: dict[str, Any] = {}
    """Whatever else its author tells about how it was made."""
    predictions_sha256: str | None = None
    """Of the file at `/entries/{id}/predictions`."""
    created_at: datetime
    rank: int | None = None
    ignored_rows: int = 0


class JobState(StrEnum):
    RUNNING = "running"
    WAITING = "waiting"
    """Given back, or its lease ran out. Any learner may take it."""
    FAILED = "failed"
    DONE = "done"


class Job(Frozen):
    """The training of one model on one version of a task, by the learners of one token."""

    id: int
    dataset: str
    task: str
    board: str
    version: str
    model: str
    author: str
    is_learner: bool
    """Whether the author is the site's own learner."""
    state: JobState
    lease: int
    """Differs at each claim, so that a learner that lost the job can no longer change it."""
    attempts: int
    cause: str
    """Of a failure, in its author's words."""
    started_at: datetime
    expires_at: datetime

    def __str__(self) -> str:
        return f"{self.model} on {self.board}"


class Retried(Frozen):
    jobs: int


class Limits(Frozen):
    """What a site takes from a submitter."""

    upload_mb: int
    unpacked_mb: int
    entries_per_hour: int


class Connection(Frozen):
    """The public guest login."""

    host: str
    port: int
    user: str
    password: str
