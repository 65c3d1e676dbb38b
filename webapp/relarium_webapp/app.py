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
from relarium_webapp.site import CurrentSite, Site
from relarium_webapp.sql.gateway import open_gateway


def create_app() -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        site = Site.open(load_settings())
        async with open_gateway(site.settings) as gateway:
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
    failures.install(app)
    app.add_api_route(api.HEALTH, health)
    app.include_router(api.router)
    for pages in (browsing, dataset, finding, manual, scores, upload):
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("relarium_webapp", "static")]))
    return app


async def health(_: CurrentSite) -> dict[str, str]:
    """To be given the site is to have heard from its catalogue."""
    return {"status": "ok"}
