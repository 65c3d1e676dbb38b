"""A dataset's diagram, at the address that the CTU site gave it, and its thumbnail."""

from fastapi import APIRouter, Request, Response

from relarium.diagrams import Detail
from relarium.records import DIAGRAM
from relarium_webapp.api.transfer import send_file
from relarium_webapp.datasets import find_diagram, find_titled
from relarium_webapp.headers import FILE_POLICY, POLICY
from relarium_webapp.site import CurrentSite
from relarium_webapp.thumbnail import thumbnail

router = APIRouter(include_in_schema=False)


@router.get("/assets/img/datasets-generated/{name}.svg")
def diagram(
    request: Request, site: CurrentSite, name: str, columns: Detail = Detail.ALL
) -> Response:
    found = find_diagram(site, find_titled(site, name).name, columns)
    return send_file(request, site, DIAGRAM, found.sha256)


@router.get("/dataset/{name}/thumbnail.svg")
def small_diagram(site: CurrentSite, name: str) -> Response:
    headers = {POLICY: FILE_POLICY, "Cache-Control": "max-age=600"}
    picture = thumbnail(site, find_titled(site, name).name)
    return Response(picture, media_type="image/svg+xml", headers=headers)
