"""The tasks of the benchmark, and the scores that it takes as they were measured elsewhere."""

import csv
from enum import StrEnum
from pathlib import Path

from relarium.errors import unknown
from relarium.frozen import Frozen

FOLDER = Path(__file__).parent


class Group(StrEnum):
    DEVELOPMENT = "development"
    HELD_OUT = "held out"
    """Every third name, and the twin of one of them. Nothing is tuned on these."""


class Listed(Frozen):
    dataset: str
    group: Group
    features_timed: bool


class Carried(Frozen):
    """A score on other folds, with no predictions."""

    dataset: str
    peer: str
    metric: str
    value: float


def listed(names: list[str]) -> list[Listed]:
    """Those named, or all."""
    every = {row["dataset"]: Listed.model_validate(row) for row in _rows("tasks.csv")}
    for name in names:
        if name not in every:
            raise unknown("corpus dataset", name, list(every))
    return [every[name] for name in dict.fromkeys(names or every)]


def carried(dataset: str) -> list[Carried]:
    rows = _rows("carried_scores.csv")
    return [Carried.model_validate(row) for row in rows if row["dataset"] == dataset]


def _rows(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((FOLDER / name).read_text().splitlines()))
