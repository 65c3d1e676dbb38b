"""Bodies on their way in, and stored files on their way out."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from fastapi import Request, Response, UploadFile
from fastapi.responses import FileResponse

from relarium.records import DIAGRAM
from relarium_webapp.headers import FILE_POLICY, POLICY
from relarium_webapp.refusals import TooLargeError
from relarium_webapp.site import Site

MEGABYTE = 1_000_000

_MEDIA_TYPES = {"svg": "image/svg+xml", "csv": "text/csv", "json": "application/json"}


@asynccontextmanager
async def received(request: Request, megabytes: int) -> AsyncIterator[BinaryIO]:
    """The body. A large one waits on disk, so that a queue of uploads does not fill the memory."""
    limit = megabytes * MEGABYTE
    refusal = TooLargeError(f"The body is over this site's limit of {megabytes} MB.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    with SpooledTemporaryFile(max_size=MEGABYTE) as spool:
        body, size = UploadFile(cast(BinaryIO, spool)), 0
        async for chunk in request.stream():
            if (size := size + len(chunk)) > limit:
                raise refusal
            await body.write(chunk)
        await body.seek(0)
        yield body.file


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
