"""The site's connections as guest."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from relarium.settings import Settings


@asynccontextmanager
async def open_gateway(settings: Settings) -> AsyncIterator[object]:
    yield object()
