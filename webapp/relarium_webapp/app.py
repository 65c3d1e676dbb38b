"""Puts the application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from relarium.settings import load_settings
from relarium_webapp import api, failures
from relarium_webapp.headers import SafetyHeaders
from relarium_webapp.pages import routes, upload
from relarium_webapp.site import CurrentSite, Site


def create_app() -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Site]]:
        site = Site.open(load_settings())
        yield {"site": site}
        site.catalogue.dispose()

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
    app.include_router(routes.router)
    app.include_router(upload.router)
    app.mount("/static", StaticFiles(packages=[("relarium_webapp", "static")]))
    return app


def health(site: CurrentSite) -> dict[str, str]:
    site.check()
    return {"status": "ok"}
