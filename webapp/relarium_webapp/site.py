"""What a worker holds: settings, and its ways to the catalogue and the files."""

from dataclasses import dataclass
from typing import Annotated, Self

from anyio import CapacityLimiter
from fastapi import Depends, Request
from sqlalchemy import Engine, Executable, RowMapping, select

from relarium.catalogue.accounts import GUEST, site_url
from relarium.catalogue.tables import datasets, open_catalogue
from relarium.files import FileStore
from relarium.records import Connection, Limits
from relarium.settings import Settings

SCORERS = 2


@dataclass(frozen=True)
class Site:
    settings: Settings
    catalogue: Engine
    files: FileStore
    scorers: CapacityLimiter
    """Scoring has its own few threads, so that it takes neither the pages' nor all the memory."""

    @classmethod
    def open(cls, settings: Settings) -> Self:
        catalogue = open_catalogue(site_url(settings))
        return cls(settings, catalogue, FileStore(settings.paths.files), CapacityLimiter(SCORERS))

    def read(self, statement: Executable) -> list[RowMapping]:
        with self.catalogue.connect() as connection:
            return list(connection.execute(statement).mappings())

    def check(self) -> None:
        """Raise unless the catalogue answers."""
        self.read(select(datasets.c.name).limit(1))

    @property
    def limits(self) -> Limits:
        return Limits(
            upload_mb=self.settings.max_upload_mb,
            unpacked_mb=self.settings.max_unpacked_mb,
            entries_per_hour=self.settings.max_entries_per_hour,
        )

    @property
    def guest(self) -> Connection:
        settings = self.settings
        return Connection(
            host=settings.sql_host,
            port=settings.sql_port,
            user=GUEST,
            password=settings.guest_password,
        )


async def _current_site(request: Request) -> Site:
    site: Site = request.state.site
    return site


CurrentSite = Annotated[Site, Depends(_current_site)]
