"""The REST API."""

from fastapi import APIRouter
from pydantic import BaseModel

from relarium_webapp.api import access, boards, datasets, entries, interchange, jobs, rankings, sql
from relarium_webapp.published import routes as published
from relarium_webapp.replay import REPLAYABLE

PREFIX = "/api/v1"
HEALTH = "/healthz"


class Failure(BaseModel):
    """The body of every error: one line that names the cause."""

    detail: str


# Describing 4XX also stops FastAPI from describing a 422 of its own, which the site never sends.
router = APIRouter(prefix=PREFIX, responses={"4XX": {"model": Failure}, "5XX": {"model": Failure}})
for part in (sql, interchange, boards, entries, jobs, access):
    router.include_router(part.router)
for part in (datasets, rankings, published):
    router.include_router(part.router, dependencies=[REPLAYABLE])
