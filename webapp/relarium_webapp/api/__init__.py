"""The REST API."""

from fastapi import APIRouter

from relarium_webapp.api import access, boards, datasets, entries, interchange, rankings, sql
from relarium_webapp.published import routes as published
from relarium_webapp.replay import REPLAYABLE

PREFIX = "/api/v1"
HEALTH = "/healthz"

router = APIRouter(prefix=PREFIX)
for part in (sql, interchange, boards, entries, access):
    router.include_router(part.router)
for part in (datasets, rankings, published):
    router.include_router(part.router, dependencies=[REPLAYABLE])
