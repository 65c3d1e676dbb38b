"""Decides which datasets `relarium migrate` publishes, and from where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from relarium.errors import RelariumError, unknown
from relarium.records import About
from relarium_migration.batch import Batch, Job
from relarium_migration.declaration import Declaration, check_name, is_valid_name
from relarium_migration.history import META, TABLES
from relarium_migration.manifest import STARTER, Listing
from relarium_migration.source import Source, Workshop
from relarium_migration.sources.located import Located
from relarium_migration.sources.shelf import Shelf
from relarium_migration.sources.upstream import Upstream, list_databases
from relarium_migration.starters import Starter

Manifest = Mapping[str, Listing]


@dataclass(frozen=True)
class _Lacking:
    """A dataset that was asked for, and fails in its turn."""

    cause: str

    def digest(self) -> str:
        raise RelariumError(self.cause)

    def load(self, workshop: Workshop) -> None:
        raise RelariumError(self.cause)


def check_names(manifest: Manifest, names: Sequence[str]) -> None:
    for name in names:
        if name not in manifest and name != META:
            raise unknown("dataset in the manifest", name, manifest)


def file_jobs(
    batch: Batch, shelf: Shelf, manifest: Manifest, names: Sequence[str], dumps: Path | None
) -> list[Job]:
    """With no names: every dataset that `dumps` holds or, without it, that has a source."""
    found = shelf.collect(dumps, [*manifest, META], names or list(manifest)) if dumps else {}
    if META in found:
        batch.import_meta(Located(shelf, META, found[META][0]))
    elif META in names:
        raise RelariumError(f"No dump of {META} was found. Give --dumps or --upstream.")
    if not names:
        names = [name for name, row in manifest.items() if (name in found if dumps else row.source)]
    if not names and META not in found:
        raise RelariumError(
            f"{dumps or 'The manifest'} holds no dump of a manifest dataset. "
            "`relarium add` publishes any other."
        )
    return [
        Job(manifest[name].declaration, _source(shelf, manifest[name], found.get(name, [])))
        for name in dict.fromkeys(names)
        if name != META
    ]


def upstream_jobs(batch: Batch, server: URL, manifest: Manifest, names: Sequence[str]) -> list[Job]:
    """With no names: the databases that the manifest or the server's own `meta` lists."""
    offered = list_databases(server)
    names = names or list(filter(None, [server.database]))
    for name in names:
        if name not in offered:
            raise unknown(f"database at {server.host}", name, offered)
    if META in offered:
        batch.import_meta(Upstream(server.set(database=META), only=TABLES))
    if not names:
        hidden = {name for name, known in batch.heritage.items() if known.history.is_hidden}
        listed = {*manifest, *batch.heritage} - hidden
        names = [name for name in offered if name in listed and is_valid_name(name)]
    if not names:
        raise RelariumError(f"{server.host} has no database of the manifest. Name those to mirror.")
    return [
        Job(_declaration(manifest, name), Upstream(server.set(database=name)))
        for name in dict.fromkeys(names)
        if name != META
    ]


def _declaration(manifest: Manifest, name: str) -> Declaration:
    if name in manifest:
        return manifest[name].declaration
    return Declaration(name=check_name(name), about=About(title=name), needs_tasks=False)


def _source(shelf: Shelf, listing: Listing, dumps: Sequence[Path]) -> Source:
    name, source = listing.declaration.name, listing.source
    if len(dumps) > 1:
        return _Lacking(f"both {dumps[0]} and {dumps[1]} could be its dump. Keep one.")
    if dumps:
        # The hash is that of the manifest's own file, and not of a copy packed in another way.
        is_same_file = not source or source.endswith(f"/{dumps[0].name}")
        return Located(shelf, name, dumps[0], listing.sha256 * is_same_file)
    if source.startswith(STARTER):
        return Starter(source.removeprefix(STARTER))
    if source:
        return Located(shelf, name, source if "://" in source else Path(source), listing.sha256)
    return _Lacking(
        f"no dump of it was found. Give --dumps a folder with {name}.sql, or --upstream."
    )
