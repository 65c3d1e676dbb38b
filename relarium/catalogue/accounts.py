"""The SQL accounts of a site, and the address at which each logs in."""

from hashlib import sha256
from pathlib import Path

from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.settings import Settings
from relarium.sql.connect import quote, sql_url

ADMIN = "root"
SITE = "relarium_site"
GUEST = "guest"
READER = "relarium_reader"
# Reflection needs SHOW VIEW, and a default `mariadb-dump` needs LOCK TABLES.
GUEST_RIGHTS = "SELECT, SHOW VIEW, LOCK TABLES"


def grant_pattern(database: str) -> str:
    """In a grant, an unescaped `_` would match any character."""
    return quote(database.replace("_", r"\_"))


def grant_statement(dataset: str) -> str:
    return f"GRANT {GUEST_RIGHTS} ON {grant_pattern(dataset)}.* TO {GUEST}, {READER}"


def revoke_statements(dataset: str) -> list[str]:
    """A REVOKE fails where there is no grant, as there would be none on a second run."""
    revoke = f"REVOKE ALL ON {grant_pattern(dataset)}.* FROM {GUEST}, {READER}"
    return [grant_statement(dataset), revoke]


def admin_url(settings: Settings) -> URL:
    return _url(settings, ADMIN, settings.paths.admin_password)


def site_url(settings: Settings) -> URL:
    """The webapp's account: it reads the catalogue and writes entries and jobs."""
    return _url(settings, SITE, settings.paths.site_password)


def reader_url(settings: Settings) -> URL:
    """A guest's rights under another name, whose connections no guest can end or use up."""
    site = site_url(settings)
    password = sha256(f"{READER} {site.password}".encode()).hexdigest()
    return site.set(username=READER, password=password)


def guest_url(settings: Settings) -> URL:
    """The guest's login at the server's own address, which may differ from the public one."""
    return sql_url(_host(settings), settings.db_port, GUEST, settings.guest_password)


def _url(settings: Settings, user: str, password: Path) -> URL:
    host = _host(settings)
    if not password.exists():
        raise RelariumError(f"{password} is missing. `relarium init` makes a new site's secrets.")
    return sql_url(host, settings.db_port, user, password.read_text().strip())


def _host(settings: Settings) -> str:
    if settings.db_host is None:
        raise RelariumError("No MariaDB is named. Use `relarium up`, or set RELARIUM_DB_HOST.")
    return settings.db_host
