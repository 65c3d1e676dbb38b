"""The SQL accounts of a site, and the address at which each logs in."""

from pathlib import Path

from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.settings import Settings
from relarium.sql.connect import sql_url

ADMIN = "root"
SITE = "relarium_site"
GUEST = "guest"


def admin_url(settings: Settings) -> URL:
    return _url(settings, ADMIN, settings.paths.admin_password)


def site_url(settings: Settings) -> URL:
    """The webapp's account: it reads the catalogue and writes entries."""
    return _url(settings, SITE, settings.paths.site_password)


def _url(settings: Settings, user: str, password: Path) -> URL:
    if settings.db_host is None:
        raise RelariumError("No MariaDB is named. Use `relarium up`, or set RELARIUM_DB_HOST.")
    if not password.exists():
        raise RelariumError(f"{password} is missing. `relarium init` makes a new site's secrets.")
    return sql_url(settings.db_host, settings.db_port, user, password.read_text().strip())
