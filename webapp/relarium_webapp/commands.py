"""The webapp's command."""

from relarium.settings import load_settings


def serve() -> None:
    """Run the site alone, on RELARIUM_HOST and RELARIUM_PORT, with MariaDB at RELARIUM_DB_HOST."""
    from relarium_webapp.server import run

    run(load_settings())
