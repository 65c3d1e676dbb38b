"""The routes of one entry."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from relarium.diagnosis import Diagnosis
from relarium.errors import NotFoundError
from relarium.records import Entry
from relarium_webapp.api.access import CurrentAuthor
from relarium_webapp.api.transfer import send_file
from relarium_webapp.entries import find_diagnosis, find_entry, withdraw
from relarium_webapp.site import CurrentSite
from relarium_webapp.submissions import find_predictions

router = APIRouter(prefix="/entries")


@router.get("/{id}")
def entry(request: Request, site: CurrentSite, id: int) -> Entry:
    return find_entry(site, id, str(request.base_url))[0]


@router.get("/{id}/predictions", response_class=FileResponse)
def predictions(request: Request, site: CurrentSite, id: int) -> Response:
    file = find_predictions(site, id)
    return send_file(request, site, file.name, file.sha256)


@router.get("/{id}/diagnosis")
def diagnosis(site: CurrentSite, id: int) -> Diagnosis:
    """The confusion matrix or the residuals of its predictions."""
    if found := find_diagnosis(site, id):
        return found
    raise NotFoundError(f"There is no entry {id} with predictions.")


@router.delete("/{id}", status_code=204)
def withdrawal(site: CurrentSite, author: CurrentAuthor, id: int) -> None:
    withdraw(site, id, author)
