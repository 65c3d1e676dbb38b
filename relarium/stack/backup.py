"""Copies a site, running or not, into one file."""

import os
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from sqlalchemy import Connection, func, select

from relarium.catalogue import tables
from relarium.catalogue.accounts import admin_url
from relarium.catalogue.holdings import needed_files, published_names
from relarium.catalogue.upgrading import REVISIONS
from relarium.errors import RelariumError, first_few
from relarium.files import FileStore
from relarium.locks import locked
from relarium.settings import Settings
from relarium.sql.connect import connect
from relarium.stack.archive import (
    FILES,
    MANIFEST,
    Manifest,
    qualified,
    server_series,
    table_sums,
    write_rows,
)
from relarium.stack.provision import operating


def back_up(settings: Settings, path: Path) -> Manifest:
    """Submissions go on meanwhile. Publications wait."""
    if path.exists():
        raise RelariumError(f"{path} exists, and may be your only backup. Name another file.")
    if not path.absolute().parent.is_dir():
        raise RelariumError(f"There is no folder {path.parent}. Create it first.")
    if not settings.paths.admin_password.exists():
        raise RelariumError(f"There is no site in {settings.paths.root}. Set RELARIUM_HOME.")
    with (
        operating(settings) as settings,
        locked(
            settings.paths.migration_lock,
            lambda: print("Waiting for a migration…", file=sys.stderr),
        ),
        tempfile.NamedTemporaryFile(dir=path.absolute().parent, prefix=".draft-") as draft,
    ):
        engine = tables.open_catalogue(admin_url(settings))
        with (
            engine.connect().execution_options(isolation_level="REPEATABLE READ") as snapshot,
            ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            manifest = _write(archive, snapshot, settings)
        engine.dispose()
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
    return manifest


def _write(archive: ZipFile, snapshot: Connection, settings: Settings) -> Manifest:
    if snapshot.scalar(select(func.count()).select_from(tables.intents)):
        raise RelariumError("A publication was cut short. Run `relarium migrate --recover` first.")
    counts = {
        qualified(snapshot, table): write_rows(archive, snapshot, table)
        for table in tables.metadata.sorted_tables
    }
    # A file is stored before any row refers to it, so the snapshot's files are all there.
    store, needed, names = (
        FileStore(settings.paths.files),
        needed_files(snapshot),
        published_names(snapshot),
    )
    snapshot.rollback()
    if lacking := [sha256 for sha256 in needed if not store.path(sha256).is_file()]:
        raise RelariumError(
            f"{store.root} lacks {first_few(lacking)}, so a backup would not be whole. Put them "
            "back from an earlier one, which holds them under files/."
        )
    for sha256 in (stored := store.names()):
        archive.write(store.path(sha256), FILES + sha256, ZIP_STORED)
    with connect(admin_url(settings)) as session:
        manifest = Manifest(
            made_at=datetime.now(UTC),
            revision=REVISIONS[-1],
            server=server_series(session),
            catalogue=counts,
            files=len(stored),
            datasets={name: table_sums(session, name) for name in names},
        )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest
