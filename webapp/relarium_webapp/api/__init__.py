"""The REST API."""

from fastapi import APIRouter

from relarium_webapp.api import access, boards, datasets, entries, interchange, rankings, sql
from relarium_webapp.published import routes as published

PREFIX = "/api/v1"
HEALTH = "/healthz"

router = APIRouter(prefix=PREFIX)
for part in (sql, datasets, interchange, boards, rankings, entries, access, published):
    router.include_router(part.router)
