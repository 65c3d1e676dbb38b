"""Bodies on their way in, and stored files on their way out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from fastapi import Request, Response, UploadFile
from fastapi.responses import FileResponse
from starlette.datastructures import FormData
from starlette.types import Message

from relarium.faults import TooLargeError
from relarium.records import DIAGRAM
from relarium.sheets import MEGABYTE
from relarium_webapp.headers import FILE_POLICY, POLICY
from relarium_webapp.site import Site

_MOST_FIELDS = 20
_MEDIA_TYPES = {"svg": "image/svg+xml", "csv": "text/csv", "json": "application/json"}


@asynccontextmanager
async def received(request: Request, megabytes: int) -> AsyncIterator[BinaryIO]:
    """The body. A large one waits on disk, so that a queue of uploads does not fill the memory."""
    with SpooledTemporaryFile(max_size=MEGABYTE) as spool:
        body = UploadFile(cast(BinaryIO, spool))
        async for chunk in _bounded(request, megabytes).stream():
            await body.write(chunk)
        await body.seek(0)
        yield body.file


@asynccontextmanager
async def received_form(request: Request, megabytes: int) -> AsyncIterator[FormData]:
    """A form with one file. The limit is on all of it."""
    async with _bounded(request, megabytes).form(max_files=1, max_fields=_MOST_FIELDS) as form:
        yield form


def _bounded(request: Request, megabytes: int) -> Request:
    """The same request, whose body raises once it is over the limit."""
    room = megabytes * MEGABYTE
    refusal = TooLargeError(f"The body is over this site's limit of {megabytes} MB.")
    if int(request.headers.get("content-length", 0)) > room:
        raise refusal

    async def receive() -> Message:
        nonlocal room
        message = await request.receive()
        if (room := room - len(message.get("body", b""))) < 0:
            raise refusal
        return message

    return Request(request.scope, receive)


def send_file(request: Request, site: Site, name: str, sha256: str) -> Response:
    # An address may come to name another file, so a cache must ask again each time.
    headers = {"ETag": f'"{sha256}"', "Cache-Control": "no-cache", POLICY: FILE_POLICY}
    if headers["ETag"] in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return FileResponse(
        site.files.path(sha256),
        headers=headers,
        media_type=_MEDIA_TYPES.get(name.rpartition(".")[2], "application/octet-stream"),
        filename=name,
        content_disposition_type="inline" if name == DIAGRAM else "attachment",
    )
