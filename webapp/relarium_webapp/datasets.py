"""Reads the published datasets."""

from typing import Any

from sqlalchemy import Column, select

from relarium.catalogue.tables import datasets, files
from relarium.diagrams import Detail
from relarium.errors import NotFoundError, unknown
from relarium.profile import PROFILE, Profile
from relarium.records import Dataset, File
from relarium.schema import Schema
from relarium_webapp.memory import remembered
from relarium_webapp.site import Site

_LISTED = ~datasets.c.removed


@remembered
def list_datasets(site: Site) -> list[Dataset]:
    rows = site.read(select(datasets.c.record).where(_LISTED))
    found = (Dataset.model_validate(row["record"]) for row in rows)
    return sorted(found, key=lambda dataset: (dataset.name.casefold(), dataset.name))


@remembered
def find_dataset(site: Site, name: str) -> Dataset:
    return Dataset.model_validate(_cell(site, name, datasets.c.record))


@remembered
def find_titled(site: Site, text: str) -> Dataset:
    """The dataset with this name, else with this title, else with either in another case.

    Of the versions that share a title, the primary one answers to it.
    """
    listed = sorted(list_datasets(site), key=_precedence)
    for spell in (str, str.casefold):
        for field in ("name", "title"):
            for dataset in listed:
                if spell(getattr(dataset, field)) == spell(text):
                    return dataset
    raise unknown("dataset", text, (dataset.name for dataset in listed))


@remembered
def find_versions(site: Site, title: str) -> tuple[Dataset, ...]:
    """The datasets that share a title, the primary version first."""
    return tuple(sorted((d for d in list_datasets(site) if d.title == title), key=_precedence))


def _precedence(dataset: Dataset) -> tuple[bool, bool, bool]:
    """CTU's word decides. Without it, the version that is named like the title comes first."""
    history = dataset.history
    is_secondary = history is not None and not history.is_primary_version
    return is_secondary, history is None, dataset.name.casefold() != dataset.title.casefold()


@remembered
def find_schema(site: Site, name: str) -> Schema:
    return Schema.model_validate(_cell(site, name, datasets.c.schema))


@remembered
def find_profile(site: Site, name: str) -> Profile:
    stored = site.files.path(find_file(site, name, PROFILE, None).sha256)
    return Profile.model_validate_json(stored.read_bytes())


def find_diagram(site: Site, name: str, detail: Detail) -> File:
    """The diagram of all columns stands in where the dataset was published with no other."""
    is_drawn = any(file.name == detail.file for file in find_dataset(site, name).files)
    return find_file(site, name, (detail if is_drawn else Detail.ALL).file, None)


def find_file(site: Site, dataset: str, name: str, sha256: str | None) -> File:
    """With a checksum, that very file, though the dataset has changed since."""
    if sha256 is not None:
        named = (files.c.dataset == dataset, files.c.name == name, files.c.sha256 == sha256)
        if rows := site.read(select(files).where(*named)):
            return File.model_validate(dict(rows[0]))
        raise NotFoundError(f"{dataset} has had no file {name} with that checksum.")
    current = {file.name: file for file in find_dataset(site, dataset).files}
    if name not in current:
        raise unknown(f"file of {dataset}", name, current)
    return current[name]


def _cell(site: Site, name: str, column: Column[Any]) -> Any:
    if rows := site.read(select(column).where(_LISTED, datasets.c.name == name)):
        return rows[0][column]
    names = site.read(select(datasets.c.name).where(_LISTED))
    raise unknown("dataset", name, (row["name"] for row in names))
