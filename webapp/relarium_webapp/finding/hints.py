"""Guesses what somebody wanted from an address that leads nowhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from relarium.records import Dataset
from relarium_webapp.datasets import list_datasets
from relarium_webapp.finding.absent import Absent, list_absent
from relarium_webapp.finding.words import fold
from relarium_webapp.site import Site


@dataclass(frozen=True)
class Hints:
    sought: str = ""
    """What to put in the search box."""
    parent: Dataset | None = None
    """The dataset under whose address something is missing."""
    absent: Absent | None = None
    near: Sequence[Dataset] = ()


def hints_for(site: Site, path: str) -> Hints:
    parts = path.strip("/").split("/")
    is_dataset = parts[0] == "dataset" and len(parts) > 1
    sought = (parts[1] if is_dataset else parts[-1].removesuffix(".svg"))[:100]
    here = {fold(text): d for d in list_datasets(site) for text in (d.title, d.name)}
    if is_dataset and fold(sought) in here:
        return Hints(parent=here[fold(sought)])
    lacking = {fold(text): a for a in list_absent(site) for text in (a.about.title, a.name)}
    near = {here[text].name: here[text] for text in get_close_matches(fold(sought), here, n=5)}
    return Hints(sought, absent=lacking.get(fold(sought)), near=list(near.values()))
