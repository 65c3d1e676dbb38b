"""The pages of a dataset and of its tasks."""

from fastapi import APIRouter, Request, Response

from relarium_webapp.pages import pictures
from relarium_webapp.pages.render import render
from relarium_webapp.pages.views import dataset_view
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)
router.include_router(pictures.router)


@router.get("/dataset/{title}")
def dataset(request: Request, site: CurrentSite, title: str) -> Response:
    view = dataset_view(site, title)
    return render(request, "dataset.html", **vars(view), guest=site.guest)
