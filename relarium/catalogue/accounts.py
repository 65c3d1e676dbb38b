"""The SQL accounts of a site, and the address at which each logs in."""

from hashlib import sha256
from pathlib import Path

from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.settings import Settings
from relarium.sql.connect import sql_url

ADMIN = "root"
SITE = "relarium_site"
GUEST = "guest"
READER = "relarium_reader"
# Reflection needs SHOW VIEW, and a default `mariadb-dump` needs LOCK TABLES.
GUEST_RIGHTS = "SELECT, SHOW VIEW, LOCK TABLES"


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
