"""Finds the source of each dataset that a command names."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from relarium.errors import RelariumError, unknown
from relarium_migration.batch import Job
from relarium_migration.dump.compression import plain_name
from relarium_migration.manifest import STARTER, Listing
from relarium_migration.source import Dump, Source
from relarium_migration.starters import Starter


def name_of(path: Path) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain_name(path).stem).strip("_-")


def manifest_jobs(
    manifest: Mapping[str, Listing], names: Sequence[str], dumps: Path | None
) -> list[Job]:
    """With no names: every dataset that `dumps` holds or, without it, that has a source."""
    for name in names:
        if name not in manifest:
            raise unknown("dataset in the manifest", name, manifest)
    found = {}
    if dumps is not None:
        files = sorted(dumps.rglob("*")) if dumps.is_dir() else [dumps]
        found = {name_of(f): f for f in files if plain_name(f).suffix.lower() == ".sql"}
    if not names:
        names = [n for n, row in manifest.items() if (n in found if dumps else row.source)]
    if not names:
        raise RelariumError(f"{dumps or 'The manifest'} holds no dump of a manifest dataset.")
    return [
        Job(manifest[name].declaration, partial(_source, manifest[name], found.get(name)))
        for name in dict.fromkeys(names)
    ]


def _source(listing: Listing, dump: Path | None) -> Source:
    if dump is not None:
        return Dump(dump)
    if listing.source.startswith(STARTER):
        return Starter(listing.source.removeprefix(STARTER))
    if listing.source:
        return Dump(Path(listing.source))
    name = listing.declaration.name
    raise RelariumError(f"no dump of it was found. Give --dumps a folder that holds {name}.sql.")
