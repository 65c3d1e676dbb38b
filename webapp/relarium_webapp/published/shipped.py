"""Reads the package's two data files."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from relarium.task import TaskKind
from relarium_webapp.published.counts import Counts
from relarium_webapp.published.records import PublishedScore, Source
from relarium_webapp.published.sources import SOURCES


@dataclass(frozen=True)
class Study:
    """What one source measured on one database."""

    source: Source
    database: str
    target: str
    kind: TaskKind
    counts: Counts
    scores: dict[str, list[PublishedScore]]
    """By the kind of split."""


@cache
def studies() -> tuple[Study, ...]:
    scores: dict[tuple[str, str], dict[str, list[PublishedScore]]] = defaultdict(dict)
    for row in _rows("scores.csv"):
        decimals = len(row["value"].partition(".")[2])
        score = PublishedScore.model_validate({**row, "decimals": decimals})
        scores[row["source"], row["database"]].setdefault(row["split"], []).append(score)
    return tuple(
        Study(
            source=SOURCES[row["source"]],
            database=row["database"],
            target=row["target"],
            kind=TaskKind(row["kind"]),
            counts=Counts.model_validate(row),
            scores=scores[row["source"], row["database"]],
        )
        for row in _rows("databases.csv")
    )


def _rows(name: str) -> Iterator[dict[str, str]]:
    """Without their empty cells, so that a record's defaults apply."""
    text = files("relarium_webapp.published").joinpath(name).read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines()):
        yield {column: cell for column, cell in row.items() if cell}
