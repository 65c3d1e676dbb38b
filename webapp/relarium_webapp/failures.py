"""Turns each failure into a status and one line: JSON for programs, a page for people."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from relarium.errors import NotFoundError, RelariumError
from relarium.faults import TooLargeError
from relarium.sql.connect import DatabaseError
from relarium_webapp.api import HEALTH, PREFIX
from relarium_webapp.finding.hints import Hints, hints_for
from relarium_webapp.pages.render import render
from relarium_webapp.refusals import (
    ConflictError,
    ForbiddenError,
    TooManyError,
    UnauthorizedError,
    malformed,
)
from relarium_webapp.site import Site

_log = logging.getLogger("uvicorn.error")

_STATUS: dict[type[Exception], int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
}


def install(app: FastAPI) -> None:
    @app.exception_handler(RelariumError)
    async def refused(request: Request, error: RelariumError) -> Response:
        status = _STATUS.get(type(error), 422)
        challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
        return await _answer(request, status, str(error), challenge)

    @app.exception_handler(TooManyError)
    async def hurried(request: Request, error: TooManyError) -> Response:
        return await _answer(request, 429, str(error), {"Retry-After": str(error.seconds_to_wait)})

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return await refused(request, malformed(error.errors()[0]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        path = request.url.path
        lines = {404: f"There is nothing at {path}.", 405: f"{path} takes no {request.method}."}
        detail = lines.get(error.status_code, error.detail)
        return await _answer(request, error.status_code, detail, error.headers)

    @app.exception_handler(ClientDisconnect)
    async def abandoned(request: Request, _: ClientDisconnect) -> Response:
        return await _answer(request, 400, "The upload broke off. Send it again.")

    @app.exception_handler(DatabaseError)
    @app.exception_handler(exc.OperationalError)
    @app.exception_handler(exc.InterfaceError)
    @app.exception_handler(exc.TimeoutError)
    async def unavailable(request: Request, error: Exception) -> Response:
        _log.warning("MariaDB cannot serve: %s", getattr(error, "orig", error))
        detail = "The site's database does not answer. Try again shortly."
        return await _answer(request, 503, detail, {"Retry-After": "5"})

    @app.exception_handler(Exception)
    async def broken(request: Request, _: Exception) -> Response:
        detail = "The site failed. Its log holds the cause; tell its operator."
        return await _answer(request, 500, detail)


async def _answer(
    request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    line = " ".join(detail.splitlines())
    path = request.scope["path"].removeprefix(request.base_url.path.rstrip("/"))
    if path.startswith((PREFIX, HEALTH)):
        return JSONResponse({"detail": line}, status, headers)
    hints = await _hints(request.state.site, path) if status == 404 else Hints()
    problem = HTTPStatus(status)
    return render(request, "error.html", status, headers, problem=problem, detail=line, hints=hints)


async def _hints(site: Site, path: str) -> Hints:
    """Without the catalogue, the page still says what is missing."""
    try:
        await site.revisions.refresh()
        return await run_in_threadpool(hints_for, site, path)
    except (DatabaseError, exc.SQLAlchemyError):
        return Hints()
