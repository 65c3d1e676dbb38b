"""What a worker holds: settings, and its ways to the catalogue and the files."""

from dataclasses import dataclass
from typing import Annotated, Self

from anyio import CapacityLimiter
from fastapi import Depends, Request
from sqlalchemy import Engine, Executable, RowMapping

from relarium.catalogue.accounts import GUEST, site_url
from relarium.catalogue.tables import open_catalogue
from relarium.files import FileStore
from relarium.records import Connection, Limits
from relarium.settings import Settings
from relarium_webapp.memory import Memory
from relarium_webapp.revisions import Revisions

SCORERS = 2


@dataclass(frozen=True)
class Site:
    settings: Settings
    catalogue: Engine
    files: FileStore
    scorers: CapacityLimiter
    """Scoring has its own few threads, so that it takes neither the pages' nor all the memory."""
    revisions: Revisions
    memory: Memory

    @classmethod
    def open(cls, settings: Settings) -> Self:
        url, files = site_url(settings), FileStore(settings.paths.files)
        scorers = CapacityLimiter(SCORERS)
        return cls(settings, open_catalogue(url), files, scorers, Revisions(url), Memory())

    def close(self) -> None:
        self.revisions.close()
        self.catalogue.dispose()

    def read(self, statement: Executable) -> list[RowMapping]:
        with self.catalogue.connect() as connection:
            return list(connection.execute(statement).mappings())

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
    await site.revisions.refresh()
    return site


CurrentSite = Annotated[Site, Depends(_current_site)]
