"""The commands that publish and remove datasets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from relarium.declaring import TaskEntry
from relarium.errors import RelariumError
from relarium.home import shipped
from relarium.records import About
from relarium.settings import load_settings
from relarium.sql.connect import parse_url
from relarium.stack.provision import operating
from relarium.task import TaskKind
from relarium_migration.batch import Batch, Job
from relarium_migration.declaration import Declaration, check_name
from relarium_migration.history import META
from relarium_migration.manifest import STARTER, read_manifest
from relarium_migration.pipeline import Publisher
from relarium_migration.planning import check_names, file_jobs, upstream_jobs
from relarium_migration.schema_file import SchemaFile, read_schema_file
from relarium_migration.sources.located import Located
from relarium_migration.sources.shelf import name_of, open_shelf


@contextmanager
def open_publisher() -> Iterator[Publisher]:
    with operating(load_settings()) as settings:
        publisher = Publisher(settings)
        publisher.recover()
        yield publisher


def migrate(
    names: Annotated[list[str] | None, typer.Argument(help="By default, all to be had.")] = None,
    dumps: Annotated[
        Path | None, typer.Option(exists=True, help="A folder or archive of dumps, or one dump.")
    ] = None,
    upstream: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            envvar="RELARIUM_UPSTREAM",
            help="A server to mirror, as mysql://USER:PASSWORD@HOST:PORT.",
        ),
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A manifest of your own.")
    ] = None,
    starters: Annotated[
        bool, typer.Option("--starters", help="Only the starters that were never published.")
    ] = False,
    recover: Annotated[
        bool,
        typer.Option("--recover", help="Only finish what was cut short, and load lost tables."),
    ] = False,
) -> None:
    """Publish datasets of the manifest, from dumps or from another server."""
    listings, names = read_manifest(manifest or shipped("dumps_manifest.csv")), names or []
    if starters:
        names = [name for name, row in listings.items() if row.source.startswith(STARTER)]
    server = parse_url(upstream) if upstream and not starters else None
    if server and dumps:
        raise RelariumError("Give --dumps or --upstream, not both.")
    if not server:
        check_names(listings, names)
    wanted = {*(names or listings), META}
    with open_publisher() as publisher, open_shelf(load_settings().paths.work, wanted) as shelf:
        if recover:
            return
        batch = Batch(publisher)
        if server:
            jobs = upstream_jobs(batch, server, listings, names)
        else:
            jobs = file_jobs(batch, shelf, listings, names, dumps)
        known = publisher.known_names() if starters else set()
        batch.run([job for job in jobs if job.declaration.name not in known])


def add(
    path: Annotated[
        Path, typer.Argument(exists=True, help="A dump, a SQLite file, or CSV or Parquet files.")
    ],
    name: Annotated[str | None, typer.Option(help="By default, the file's name.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="TABLE.COLUMN", help="What the main task predicts.")
    ] = None,
    kind: Annotated[
        TaskKind | None, typer.Option(help="By default, the target's values decide.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also make a temporal task, split by it.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TABLE[.COLUMN]", help="Hide this from models.")
    ] = None,
    schema: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A TOML file of keys, types and tasks."),
    ] = None,
) -> None:
    """Publish a database of your own. Adding a name again makes a new version of that dataset."""
    if target is None and (kind or time or exclude):
        raise RelariumError("--kind, --time and --exclude describe a task, so they need --target.")
    name = check_name(name or name_of(path))
    with open_publisher() as publisher, open_shelf(load_settings().paths.work, [name]) as shelf:
        schema = schema or shelf.schema_file(path)
        extras = read_schema_file(schema) if schema else SchemaFile()
        if target is not None:
            main = TaskEntry(target=target, kind=kind, exclude=tuple(exclude or ()))
            extras = extras.model_copy(update={"tasks": {**extras.tasks, "main": main}})
        earlier = publisher.published().get(name)
        about = About(**dict(earlier)) if earlier else About(title=name)
        declaration = Declaration(
            name=name, about=about, extras=extras, time=time, infers_keys=True
        )
        Batch(publisher).run([Job(declaration, Located(shelf, name, path))])


def remove(
    name: Annotated[str, typer.Argument(help="The dataset.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove a dataset's tables and downloads. Its scores stay."""
    with open_publisher() as publisher:
        dataset = publisher.find(name)
        if not yes:
            size = f"{dataset.table_count} tables, {dataset.row_count:,} rows"
            typer.confirm(f"Remove {name} ({size}) and its downloads? Its scores stay.", abort=True)
        publisher.remove(name)
    print(f"Removed {name}.")
