"""The commands that publish datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from relarium.errors import RelariumError
from relarium.home import shipped
from relarium.records import About
from relarium.settings import load_settings
from relarium.stack.provision import operating
from relarium.task import TaskKind
from relarium_migration.batch import Job, run_jobs
from relarium_migration.declaration import Declaration, check_name
from relarium_migration.manifest import STARTER, read_manifest
from relarium_migration.pipeline import Publisher
from relarium_migration.planning import manifest_jobs, name_of
from relarium_migration.schema_file import SchemaFile, TaskEntry
from relarium_migration.source import Dump


@contextmanager
def _publisher() -> Iterator[Publisher]:
    with operating(load_settings()) as settings:
        publisher = Publisher(settings)
        publisher.recover()
        yield publisher


def migrate(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all to be had.")] = None,
    dumps: Annotated[Path | None, typer.Option(exists=True, help="Folder of dumps.")] = None,
    manifest: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A manifest of your own.")
    ] = None,
    starters: Annotated[
        bool, typer.Option("--starters", help="Only the starters that were never published.")
    ] = False,
    recover: Annotated[
        bool, typer.Option("--recover", help="Only finish a publication that was cut short.")
    ] = False,
) -> None:
    """Publish datasets of the manifest."""
    listings = read_manifest(manifest or shipped("dumps_manifest.csv"))
    if starters:
        names = [name for name, row in listings.items() if row.source.startswith(STARTER)]
    jobs = [] if recover else manifest_jobs(listings, names or [], dumps)
    with _publisher() as publisher:
        known = publisher.known_names() if starters else set()
        run_jobs(publisher, [job for job in jobs if job.declaration.name not in known])


def add(
    path: Annotated[Path, typer.Argument(exists=True, help="A dump, plain or compressed.")],
    name: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="TABLE.COLUMN", help="What the main task predicts.")
    ] = None,
    kind: Annotated[
        TaskKind | None, typer.Option(help="By default, the target's values decide.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TABLE[.COLUMN]", help="Hide this from models.")
    ] = None,
) -> None:
    """Publish a database of your own. Adding a name again makes a new version of that dataset."""
    if target is None and (kind or exclude):
        raise RelariumError("--kind and --exclude describe a task, so they need --target.")
    name = check_name(name or name_of(path))
    tasks = (
        {"main": TaskEntry(target=target, kind=kind, exclude=tuple(exclude or ()))}
        if target
        else {}
    )
    declaration = Declaration(name=name, about=About(title=name), extras=SchemaFile(tasks=tasks))
    with _publisher() as publisher:
        run_jobs(publisher, [Job(declaration, lambda: Dump(path))])
