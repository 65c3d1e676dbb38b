"""The pages that list datasets."""

from fastapi import APIRouter, Request, Response

from relarium_webapp.pages.render import render
from relarium_webapp.pages.views import listing
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, site: CurrentSite) -> Response:
    return render(request, "home.html", listing=listing(site), guest=site.guest)
