"""The pages of boards and entries."""

from fastapi import APIRouter, Request, Response

from relarium.explanation import Explanation
from relarium_webapp.entries import find_diagnosis, find_entry
from relarium_webapp.pages.rankings import board_view, leaderboard_view
from relarium_webapp.pages.render import render
from relarium_webapp.ranking.told import told_tables
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)


@router.get("/board/{name}")
def board(
    request: Request, site: CurrentSite, name: str, version: str | None = None, page: int = 1
) -> Response:
    return render(request, "board_page.html", **vars(board_view(site, name, version, page)))


@router.get("/leaderboard")
def leaderboard(request: Request, site: CurrentSite, page: int = 1) -> Response:
    return render(request, "leaderboard.html", **vars(leaderboard_view(site, page)))


@router.get("/entry/{id}")
def entry(request: Request, site: CurrentSite, id: int) -> Response:
    found, board = find_entry(site, id, str(request.base_url))
    return render(
        request,
        "entry.html",
        entry=found,
        board=board,
        explanation=Explanation.within(found.details),
        diagnosis=find_diagnosis(site, id),
        told=told_tables(found),
    )
