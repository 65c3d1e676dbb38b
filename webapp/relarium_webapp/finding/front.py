"""What the home page shows: the datasets, and what is new."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import func, select

from relarium.catalogue.tables import entries, tokens
from relarium.records import Dataset, Provenance
from relarium.task import Task
from relarium_webapp.boards import open_boards
from relarium_webapp.datasets import list_datasets
from relarium_webapp.finding.absent import list_absent
from relarium_webapp.finding.words import fold
from relarium_webapp.site import Site

SHOWN = 5
# The query walks back along the primary key, and never further than this.
REACH = 2_000


@dataclass(frozen=True)
class NewEntry:
    id: int
    model: str
    author: str
    task: Task
    value: float
    day: date


@dataclass(frozen=True)
class Front:
    datasets: Sequence[Dataset]
    new_datasets: Sequence[Dataset]
    new_entries: Sequence[NewEntry]
    absent_count: int


def front(site: Site) -> Front:
    datasets = sorted(list_datasets(site), key=lambda dataset: fold(dataset.title))
    newest = sorted(datasets, key=lambda dataset: dataset.published_at, reverse=True)
    return Front(datasets, newest[:SHOWN], _new_entries(site), len(list_absent(site)))


def _new_entries(site: Site) -> list[NewEntry]:
    """The latest that are ranked on an open board's current version."""
    tasks = {(board.name, board.version): board.task for board in open_boards(site)}
    last = select(func.max(entries.c.id)).correlate(None).scalar_subquery()
    author = select(tokens.c.name).where(tokens.c.id == entries.c.token_id).scalar_subquery()
    shown = (entries.c[name] for name in ("id", "board", "version", "model", "metrics"))
    rows = site.read(
        select(*shown, entries.c.created_at, author.label("author"))
        .where(
            entries.c.id > last - REACH,
            entries.c.withdrawn_at.is_(None),
            entries.c.provenance.in_([kind.value for kind in Provenance if kind.is_ranked]),
        )
        .order_by(entries.c.id.desc())
        .limit(SHOWN * 10)
    )
    found = []
    for row in rows:
        if task := tasks.get((row["board"], row["version"])):
            value, day = row["metrics"][task.metric], row["created_at"].date()
            found.append(NewEntry(row["id"], row["model"], row["author"], task, value, day))
    return found[:SHOWN]
