"""Raises a site from a backup, and checks it."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from sqlalchemy import Connection, func, select, text

from relarium.catalogue import tables
from relarium.catalogue.accounts import admin_url, revoke_statements
from relarium.catalogue.holdings import published_names
from relarium.catalogue.upgrading import upgrade
from relarium.errors import RelariumError, first_few
from relarium.files import FileStore
from relarium.locks import lock_file, locked, try_lock
from relarium.settings import Settings
from relarium.sql.connect import connect, drop_database, query
from relarium.stack.archive import (
    FILES,
    Manifest,
    open_archive,
    read_rows,
    server_series,
    table_sums,
)
from relarium.stack.provision import operating, provision
from relarium.stack.secrets import make_secrets
from relarium.stack.supervisor import migrate


def restore_site(settings: Settings, path: Path, replaces: bool) -> Manifest:
    home = settings.paths
    with open_archive(path) as (archive, manifest):
        make_secrets(home)
        with lock_file(home.up_lock) as running:
            if not try_lock(running):
                raise RelariumError(f"A site runs from {home.root}. Stop it first.")
            with operating(settings) as settings:
                with locked(home.migration_lock):
                    _replace(settings, archive, manifest, replaces)
                migrate(settings, "--recover")  # It loads each dataset that lacks its tables.
                if faults := list(_differences(settings, manifest)):
                    raise RelariumError(
                        f"The restored site differs from the backup in {first_few(faults)}. "
                        "Free some disk space if it is full, and restore again with --replace."
                    )
    return manifest


def _replace(settings: Settings, archive: ZipFile, manifest: Manifest, replaces: bool) -> None:
    admin = admin_url(settings)
    engine = tables.open_catalogue(admin)
    with engine.connect() as connection:
        old = published_names(connection)
        if not replaces and (held := _holdings(connection)):
            raise RelariumError(
                f"{settings.paths.root} holds a site, with {held}. Set another RELARIUM_HOME, or "
                "add --replace to lose those."
            )
    engine.dispose()
    with connect(admin) as session:
        for name in manifest.datasets.keys() - set(old):
            if table_sums(session, name):
                raise RelariumError(
                    f"The server has a database {name} that is no dataset. Move it."
                )
        _take_files(archive, FileStore(settings.paths.files))
        for name in old:
            drop_database(session, name)
            for statement in revoke_statements(name):
                query(session, statement)
        for name in (str(tables.information.schema), tables.CATALOGUE):
            drop_database(session, name)
            query(session, f"CREATE DATABASE {name}")
    with engine.begin() as connection:
        upgrade(connection, manifest.revision)
    with engine.begin() as connection:
        connection.execute(text("SET foreign_key_checks = 0"))
        for name in manifest.catalogue:
            read_rows(archive, connection, name)
    engine.dispose()
    provision(settings, sets_guest=True)


def _holdings(connection: Connection) -> str:
    people = select(tables.tokens).where(~tables.tokens.c.is_learner).subquery()
    kinds = {"datasets": tables.datasets, "entries": tables.entries, "tokens": people}
    counts = {k: connection.scalar(select(func.count()).select_from(t)) for k, t in kinds.items()}
    return ", ".join(f"{kind}: {count:,}" for kind, count in counts.items() if count)


def _take_files(archive: ZipFile, store: FileStore) -> None:
    """A file is stored by its content, so a member's name decides no path."""
    for name in archive.namelist():
        if name.startswith(FILES):
            with store.draft() as draft, archive.open(name) as source:
                with draft.open("wb") as file:
                    shutil.copyfileobj(source, file)
                if FILES + store.keep(name, draft).sha256 != name:
                    raise RelariumError(f"The backup's {name} is damaged. Use an earlier backup.")


def _differences(settings: Settings, manifest: Manifest) -> Iterator[str]:
    with connect(admin_url(settings)) as session:
        is_comparable = server_series(session) == manifest.server
        for dataset, wanted in manifest.datasets.items():
            found = table_sums(session, dataset)
            for name, sums in wanted.items():
                own = found.get(name)
                if own is None or own.rows != sums.rows or (is_comparable and own != sums):
                    yield f"{dataset}.{name}"
