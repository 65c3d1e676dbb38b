"""The routes by which learners share out their work."""

from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import ValidationError

from relarium.records import Job, Retried
from relarium_webapp.api.access import CurrentAuthor
from relarium_webapp.api.transfer import received
from relarium_webapp.jobs.leasing import change_job, claim_job, retry_jobs
from relarium_webapp.jobs.messages import Change, Message, Offer, Selection
from relarium_webapp.jobs.reading import list_jobs
from relarium_webapp.refusals import malformed
from relarium_webapp.site import CurrentSite

MESSAGE_MEGABYTES = 1

router = APIRouter(prefix="/jobs")


def _body(shape: type[Message]) -> Callable[..., Awaitable[Message]]:
    """Read here, since FastAPI would read a body of any size, and before it checks the token."""

    async def read(request: Request, _: CurrentAuthor) -> Message:
        async with received(request, MESSAGE_MEGABYTES) as body:
            try:
                return shape.model_validate_json(body.read())
            except ValidationError as error:
                raise malformed(error.errors()[0]) from None

    return read


@router.get("")
def jobs(site: CurrentSite, board: str | None = None) -> list[Job]:
    """Those that run or have failed, on the current versions of the tasks."""
    return list_jobs(site, board)


@router.post(
    "/claim",
    status_code=201,
    response_model=Job,
    responses={204: {"description": "There is nothing to do."}},
)
def claim(
    site: CurrentSite, author: CurrentAuthor, offer: Annotated[Offer, Depends(_body(Offer))]
) -> Job | Response:
    """The body is a JSON object: `models`, in the order wanted, and the lease's `seconds`."""
    return claim_job(site, author, offer) or Response(status_code=204)


@router.post("/retry")
def retry(
    site: CurrentSite,
    author: CurrentAuthor,
    selection: Annotated[Selection, Depends(_body(Selection))],
) -> Retried:
    """Opens the token's failed jobs again. The body is a JSON object with their `models`."""
    return Retried(jobs=retry_jobs(site, author, selection))


@router.patch("/{id}")
def job_change(
    site: CurrentSite,
    author: CurrentAuthor,
    id: int,
    change: Annotated[Change, Depends(_body(Change))],
) -> Job:
    """The body is a JSON object: `lease`, `state`, and a `cause` or the renewal's `seconds`."""
    return change_job(site, author, id, change)
