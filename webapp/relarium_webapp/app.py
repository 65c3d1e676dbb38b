"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from relarium.settings import load_settings
from relarium_webapp import api, failures
from relarium_webapp.headers import SafetyHeaders
from relarium_webapp.pages import browsing, dataset, finding, manual, scores, upload
from relarium_webapp.proxy import PublicAddress
from relarium_webapp.replay import REPLAYABLE, Replay
from relarium_webapp.site import CurrentSite, Site
from relarium_webapp.sql.gateway import open_gateway
from relarium_webapp.warming import warming


def create_app() -> FastAPI:
    settings = load_settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        site = Site.open(settings)
        async with open_gateway(settings) as gateway, warming(site):
            yield {"site": site, "gateway": gateway}
        site.close()

    app = FastAPI(
        title="Relarium",
        version=version("relarium"),
        lifespan=lifespan,
        openapi_url=f"{api.PREFIX}/openapi.json",
        # FastAPI's own documentation pages load their scripts from another host.
        docs_url=None,
        redoc_url=None,
    )
    app.add_middleware(SafetyHeaders)
    app.add_middleware(Replay)
    if settings.public_url:
        app.add_middleware(PublicAddress, url=settings.public_url)
    failures.install(app)
    app.add_api_route(api.HEALTH, health)
    app.include_router(api.router)
    app.include_router(browsing.router)
    app.include_router(upload.router)
    for pages in (dataset, finding, manual, scores):
        app.include_router(pages.router, dependencies=[REPLAYABLE])
    app.mount("/static", StaticFiles(packages=[("relarium_webapp", "static")]))
    return app


async def health(_: CurrentSite) -> dict[str, str]:
    """To be given the site is to have heard from its catalogue."""
    return {"status": "ok"}
