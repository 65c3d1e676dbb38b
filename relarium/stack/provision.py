"""Makes the catalogue and the SQL accounts. Doing so again changes nothing."""

from collections.abc import Iterator
from contextlib import contextmanager

from relarium.catalogue.accounts import (
    GUEST,
    GUEST_RIGHTS,
    READER,
    SITE,
    admin_url,
    reader_url,
    site_url,
)
from relarium.catalogue.tables import (
    CATALOGUE,
    diagnoses,
    entries,
    information,
    jobs,
    open_catalogue,
    revisions,
)
from relarium.catalogue.tokens import admit_learner
from relarium.catalogue.upgrading import upgrade
from relarium.errors import RelariumError
from relarium.locks import locked
from relarium.settings import Settings
from relarium.sql.connect import Session, connect, query, quote
from relarium.stack.mariadb import private_server
from relarium.stack.ports import LOOPBACK
from relarium.stack.secrets import make_secrets
from relarium.stack.watchdog import install_watchdog

GUEST_CONNECTIONS = 100


@contextmanager
def operating(settings: Settings, port: int | None = None) -> Iterator[Settings]:
    """Settings that name a running, provisioned MariaDB: the private one, unless they name one."""
    if settings.db_host is not None:
        provision(settings, sets_guest=True)
        yield settings
        return
    make_secrets(settings.paths)
    with private_server(settings.paths, port) as server:
        settings = settings.model_copy(update={"db_host": LOOPBACK, "db_port": server.port})
        # A command beside a running site may lack the variables that the site was started with.
        provision(settings, sets_guest=server.is_new or port is not None)
        yield settings


def provision(settings: Settings, sets_guest: bool) -> None:
    admin = admin_url(settings)
    with locked(settings.paths.run / "provision.lock"), connect(admin) as session:
        if not query(session, "SELECT @@global.read_only IN (1, 'ON')")[0][0]:
            raise RelariumError(
                f"MariaDB at {admin.host}:{admin.port} is not read-only, so guests could lock it. "
                "Start it with migration/mariadb.cnf."
            )
        for database in (CATALOGUE, information.schema):
            query(session, f"CREATE DATABASE IF NOT EXISTS {database}")
        catalogue = open_catalogue(admin)
        with catalogue.begin() as connection:
            upgrade(connection)
        with catalogue.begin() as connection:
            admit_learner(connection, settings.paths.learner_token.read_text().strip())
        catalogue.dispose()
        _admit_site(session, site_url(settings).password)
        if sets_guest or not query(session, "SELECT 1 FROM mysql.user WHERE user = %s", GUEST):
            _admit_guest(session, settings)
        _admit_reader(session, reader_url(settings).password)


def _admit_site(session: Session, password: str | None) -> None:
    query(session, f"GRANT READ_ONLY ADMIN ON *.* TO {SITE} IDENTIFIED BY %s", password)
    query(session, f"GRANT SELECT ON {CATALOGUE}.* TO {SITE}")
    for table in (entries, diagnoses, jobs, revisions):
        query(session, f"GRANT INSERT, UPDATE ON {CATALOGUE}.{table.name} TO {SITE}")


def _admit_reader(session: Session, password: str | None) -> None:
    query(session, f"GRANT USAGE ON *.* TO {READER} IDENTIFIED BY %s", password)
    granted = "SELECT db FROM mysql.db WHERE user = %s"
    for (pattern,) in query(session, f"{granted} EXCEPT {granted}", GUEST, READER):
        query(session, f"GRANT {GUEST_RIGHTS} ON {quote(pattern)}.* TO {READER}")


def _admit_guest(session: Session, settings: Settings) -> None:
    query(
        session,
        f"GRANT USAGE ON *.* TO {GUEST} IDENTIFIED BY %s"
        f" WITH MAX_USER_CONNECTIONS {GUEST_CONNECTIONS}",
        settings.guest_password,
    )
    query(session, f"GRANT {GUEST_RIGHTS} ON {information.schema}.* TO {GUEST}")
    install_watchdog(session, settings.guest_query_seconds)
