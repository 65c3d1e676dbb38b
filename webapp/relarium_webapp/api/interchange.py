"""A dataset in the formats of other tools."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from relarium_webapp.croissant import describe
from relarium_webapp.site import CurrentSite

router = APIRouter()


@router.get("/datasets/{name}/croissant.json")
def croissant(request: Request, site: CurrentSite, name: str) -> JSONResponse:
    """The tables, their columns and their Parquet files, as Croissant 1.0."""
    api = str(request.url_for("datasets")).removesuffix("/datasets")
    return JSONResponse(describe(site, name, str(request.base_url).rstrip("/"), api))
