"""The catalogue's routes."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from relarium.records import Dataset
from relarium.schema import Schema
from relarium_webapp.api.transfer import send_file
from relarium_webapp.datasets import find_dataset, find_file, find_schema, list_datasets
from relarium_webapp.site import CurrentSite

router = APIRouter(prefix="/datasets")


@router.get("")
def datasets(site: CurrentSite) -> list[Dataset]:
    return list_datasets(site)


@router.get("/{name}")
def dataset(site: CurrentSite, name: str) -> Dataset:
    return find_dataset(site, name)


@router.get("/{name}/schema")
def schema(site: CurrentSite, name: str) -> Schema:
    return find_schema(site, name)


@router.get("/{name}/files/{file}", response_class=FileResponse)
def file(
    request: Request, site: CurrentSite, name: str, file: str, sha256: str | None = None
) -> Response:
    return send_file(request, site, file, find_file(site, name, file, sha256).sha256)
