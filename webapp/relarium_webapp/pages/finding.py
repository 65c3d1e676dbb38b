"""The pages that list datasets."""

from fastapi import APIRouter, Request, Response

from relarium_webapp.finding.charts import charts
from relarium_webapp.finding.front import front
from relarium_webapp.finding.search import search
from relarium_webapp.finding.statistics import COLUMNS, Order, sorted_table
from relarium_webapp.pages.render import render
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, site: CurrentSite) -> Response:
    return render(request, "home.html", guest=site.guest, **vars(front(site)))


@router.get("/search")
def results(request: Request, site: CurrentSite) -> Response:
    return render(request, "search.html", **vars(search(site, request.query_params.multi_items())))


@router.get("/statistics")
def statistics(
    request: Request, site: CurrentSite, sort: str = "dataset", order: Order | None = None
) -> Response:
    table = sorted_table(site, sort, order)
    return render(request, "statistics.html", columns=COLUMNS, charts=charts(site), **vars(table))
