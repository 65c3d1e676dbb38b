"""The REST API."""

from fastapi import APIRouter

from relarium_webapp.api import access, boards, datasets, entries

PREFIX = "/api/v1"
HEALTH = "/healthz"

router = APIRouter(prefix=PREFIX)
for part in (datasets, boards, entries, access):
    router.include_router(part.router)
