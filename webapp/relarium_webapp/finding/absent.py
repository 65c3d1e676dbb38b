"""The datasets that the shipped manifest lists and this host lacks."""

import csv
import shlex
from dataclasses import dataclass
from functools import cache

from relarium.home import shipped
from relarium.records import About
from relarium_webapp.datasets import list_datasets
from relarium_webapp.memory import remembered
from relarium_webapp.site import Site

CTU_SERVER = "mysql://guest:ctu-relational@relational.fel.cvut.cz:3306"


@dataclass(frozen=True)
class Absent:
    name: str
    about: About
    task: str
    has_source: bool

    @property
    def command(self) -> str:
        upstream = [] if self.has_source else ["--upstream", CTU_SERVER]
        return shlex.join(["relarium", "migrate", self.name, *upstream])


@remembered
def list_absent(site: Site) -> list[Absent]:
    here = {dataset.name for dataset in list_datasets(site)}
    return [listed for listed in manifest() if listed.name not in here]


@cache
def manifest() -> list[Absent]:
    """The shipped file is plain CSV, so this needs none of the leniency of migration's reader."""
    with shipped("dumps_manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        listed = [
            Absent(row["name"], _about(row), row["task"], has_source=bool(row["source"]))
            for row in csv.DictReader(file)
        ]
    return sorted(listed, key=lambda absent: absent.about.title.casefold())


def _about(row: dict[str, str]) -> About:
    given = {field: row[field] for field in About.model_fields if row[field]}
    return About.model_validate({"title": row["name"], **given})
