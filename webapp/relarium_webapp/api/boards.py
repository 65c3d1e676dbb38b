"""A board's routes. A dataset's task is a board under another address."""

from collections.abc import Callable
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse

from relarium.records import Entry
from relarium.standings import Board
from relarium.task import Task
from relarium_webapp.api.access import CurrentAuthor
from relarium_webapp.api.entries import entry
from relarium_webapp.api.transfer import received, send_file
from relarium_webapp.boards import BoardVersion, at_version, find_board, find_task_board
from relarium_webapp.claims import Claim, Report, read_claim, read_report
from relarium_webapp.entries import scoreboard
from relarium_webapp.examples import examples_json
from relarium_webapp.site import CurrentSite
from relarium_webapp.submissions import submit_predictions, submit_report

REPORT_MEGABYTES = 1


def _by_name(site: CurrentSite, board: str) -> BoardVersion:
    return find_board(site, board)


def _by_task(site: CurrentSite, name: str, task: str) -> BoardVersion:
    return find_task_board(site, name, task)


async def _claim(
    model: str,
    version: str | None = None,
    seed: int | None = None,
    link: Annotated[list[str] | None, Query()] = None,
    settings: str | None = None,
    seconds: float | None = None,
    hardware: str | None = None,
    details: str | None = None,
) -> Claim:
    run = {"seed": seed, "settings": settings, "seconds": seconds, "hardware": hardware}
    return read_claim(
        {"model": model, "version": version, "links": link, "details": details, **run}
    )


async def _report(request: Request, _: CurrentAuthor) -> Report:
    """Read here, since FastAPI would read a body of any size, and before it checks the token."""
    async with received(request, REPORT_MEGABYTES) as body:
        return read_report(body.read())


def _views(prefix: str, locate: Callable[..., BoardVersion]) -> APIRouter:
    views = APIRouter(prefix=prefix)
    located = Depends(locate)

    def versioned(
        site: CurrentSite, found: Annotated[BoardVersion, located], version: str | None = None
    ) -> BoardVersion:
        return at_version(site, found, version)

    chosen = Depends(versioned)

    @views.get("")
    async def task(found: Annotated[BoardVersion, chosen]) -> Task:
        return found.task

    @views.get("/folds.csv", response_class=FileResponse)
    async def folds(
        request: Request, site: CurrentSite, found: Annotated[BoardVersion, chosen]
    ) -> Response:
        return send_file(request, site, "folds.csv", found.folds_sha256)

    @views.get("/examples")
    async def examples(
        site: CurrentSite,
        _: CurrentAuthor,
        found: Annotated[BoardVersion, located],
        version: str | None = None,
    ) -> Response:
        """Each labelled row's `key`, `fold`, `label` and `features`. It needs a token."""
        found.admit(version)
        body = await to_thread.run_sync(examples_json, site, found, limiter=site.scorers)
        return Response(body, media_type="application/json")

    @views.get("/scores")
    def scores(
        request: Request, site: CurrentSite, found: Annotated[BoardVersion, chosen]
    ) -> Board:
        return scoreboard(site, found, str(request.base_url))

    @views.post("/predictions", status_code=201)
    async def predictions(
        request: Request,
        site: CurrentSite,
        author: CurrentAuthor,
        found: Annotated[BoardVersion, located],
        claim: Annotated[Claim, Depends(_claim)],
    ) -> Entry:
        """CSV, gzipped CSV or Parquet: the key, `prediction`, and optionally `p_<class>`."""
        found.admit(claim.version)
        async with received(request, site.settings.max_upload_mb) as body:
            number = await to_thread.run_sync(
                submit_predictions, site, found, author, claim, body, limiter=site.scorers
            )
        return await to_thread.run_sync(entry, request, site, number)

    @views.post("/scores", status_code=201)
    def self_reported_score(
        request: Request,
        site: CurrentSite,
        author: CurrentAuthor,
        found: Annotated[BoardVersion, located],
        report: Annotated[Report, Depends(_report)],
        version: str | None = None,
    ) -> Entry:
        """The body is a JSON object: `model`, `metric`, `value`, and any details."""
        found.admit(version)
        return entry(request, site, submit_report(site, found, author, report))

    return views


router = APIRouter()
router.include_router(_views("/datasets/{name}/tasks/{task}", _by_task))
router.include_router(_views("/boards/{board}", _by_name))
