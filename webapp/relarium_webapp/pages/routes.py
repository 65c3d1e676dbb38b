"""The pages' addresses."""

from fastapi import APIRouter, Request, Response

from relarium_webapp.entries import find_entry
from relarium_webapp.pages.render import render
from relarium_webapp.pages.views import dataset_view, listing
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, site: CurrentSite) -> Response:
    return render(request, "home.html", listing=listing(site), guest=site.guest)


@router.get("/dataset/{title}")
def dataset(request: Request, site: CurrentSite, title: str) -> Response:
    view = dataset_view(site, title, str(request.base_url))
    return render(request, "dataset.html", **vars(view), guest=site.guest)


@router.get("/entry/{id}")
def entry(request: Request, site: CurrentSite, id: int) -> Response:
    found, board = find_entry(site, id, str(request.base_url))
    return render(request, "entry.html", entry=found, board=board)
