"""Checks each part of a site, and changes nothing."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass

import httpx
from sqlalchemy import Connection, func, select

from relarium.catalogue import tables
from relarium.catalogue.accounts import admin_url, guest_url
from relarium.catalogue.holdings import needed_files, published_names
from relarium.catalogue.upgrading import REVISIONS, check_revision, stored_revision
from relarium.errors import RelariumError, first_few
from relarium.files import FileStore
from relarium.locks import is_locked
from relarium.settings import Settings
from relarium.sql.connect import base_tables, connect
from relarium.stack.mariadb import log_path, running_port
from relarium.stack.ports import LOOPBACK

LEAST_FREE_BYTES = 2 * 10**9


@dataclass(frozen=True)
class Check:
    part: str
    finding: str
    remedy: str | None = None
    """None if all is well."""


def check_site(settings: Settings) -> Iterator[Check]:
    home = settings.paths
    if not home.admin_password.exists():
        remedy = "Set RELARIUM_HOME, or make one with `relarium up`."
        yield Check("Home", f"There is no site in {home.root}.", remedy)
        return
    free = shutil.disk_usage(home.files if home.files.exists() else home.root).free
    remedy = "Free some space: a full disk stops submissions."
    yield Check(
        "Disk", f"{free / 1e9:,.1f} GB are free.", remedy if free < LEAST_FREE_BYTES else None
    )
    yield _site(settings)
    if settings.db_host is None:
        if (port := running_port(home)) is None:
            yield Check(
                "MariaDB", "It is not running.", f"Run `relarium up`. Its log is {log_path(home)}."
            )
            return
        settings = settings.model_copy(update={"db_host": LOOPBACK, "db_port": port})
    try:
        connect(admin_url(settings)).close()
    except RelariumError as error:
        yield Check("MariaDB", "It does not answer.", str(error))
        return
    yield Check("MariaDB", f"It answers at {settings.db_host}:{settings.db_port}.")
    yield _guest(settings)
    engine = tables.open_catalogue(admin_url(settings))
    with engine.connect() as connection:
        yield (catalogue := _catalogue(connection))
        if catalogue.remedy is None:
            yield from (check(connection, settings) for check in (_datasets, _files, _jobs))
    engine.dispose()


def _site(settings: Settings) -> Check:
    try:
        code = httpx.get(f"{settings.site_url}/healthz", trust_env=False).status_code
    except (httpx.TransportError, httpx.InvalidURL):
        return Check("Site", f"Nothing answers at {settings.site_url}.", "Run `relarium up`.")
    remedy = None if code == 200 else "See MariaDB below, and what `relarium up` printed."
    return Check("Site", f"{settings.site_url} answers {code}.", remedy)


def _guest(settings: Settings) -> Check:
    try:
        connect(guest_url(settings)).close()
    except RelariumError as error:
        remedy = "Set RELARIUM_GUEST_PASSWORD as the site has it, or wait for guests to leave."
        return Check("Guest SQL", str(error), remedy)
    return Check("Guest SQL", "A guest can log in.")


def _catalogue(connection: Connection) -> Check:
    revision = stored_revision(connection)
    try:
        check_revision(revision, "It")
    except RelariumError as error:
        return Check("Catalogue", f"It has revision {revision}.", str(error))
    remedy = None if revision == REVISIONS[-1] else "Start the site again, which upgrades it."
    return Check("Catalogue", f"It has revision {revision}.", remedy)


def _datasets(connection: Connection, settings: Settings) -> Check:
    names, recover = published_names(connection), "Run `relarium migrate --recover`."
    if is_locked(settings.paths.migration_lock):
        return Check("Datasets", f"{len(names):,} published, and a migration or backup is at work.")
    if cut := list(connection.scalars(select(tables.intents.c.dataset))):
        return Check("Datasets", f"The publication of {first_few(cut)} was cut short.", recover)
    with connect(admin_url(settings)) as session:
        if lost := [name for name in names if not base_tables(session, name)]:
            return Check("Datasets", f"MariaDB lacks the tables of {first_few(lost)}.", recover)
    return Check("Datasets", f"{len(names):,} published.")


def _files(connection: Connection, settings: Settings) -> Check:
    store, needed = FileStore(settings.paths.files), needed_files(connection)
    if lacking := sorted(set(needed) - set(store.names())):
        remedy = f"Copy them into {store.root} from a backup, which holds them under files/."
        return Check("Files", f"{len(lacking):,} are absent: {first_few(lacking)}.", remedy)
    return Check("Files", f"All {len(needed):,} are there.")


def _jobs(connection: Connection, _: Settings) -> Check:
    jobs, tokens, boards = tables.jobs.c, tables.tokens.c, tables.boards.c
    own = select(jobs.state, func.count()).where(
        jobs.token_id == tokens.id,
        tokens.is_learner,
        jobs.board == boards.name,
        jobs.version == boards.version,
        boards.open,
    )
    counts = dict(connection.execute(own.group_by(jobs.state)).tuples().all())
    told = ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items()))
    remedy = "Each task's page says why. `relarium learn --retry` opens them again."
    return Check("Learner", f"Jobs: {told or 'none yet'}.", remedy if "failed" in counts else None)
