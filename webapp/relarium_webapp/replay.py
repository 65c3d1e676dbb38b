"""Answers a request with the bytes that answered it before, if the catalogue has not changed."""

from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache
from fastapi import Depends, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relarium.sheets import MEGABYTE
from relarium.sql.connect import DatabaseError
from relarium_webapp.site import CurrentSite

ROOM = 64 * MEGABYTE
_LARGEST = ROOM // 8
_REVISION = "replayable_at"


async def _allow(request: Request, site: CurrentSite) -> None:
    setattr(request.state, _REVISION, site.revisions.total)


REPLAYABLE = Depends(_allow)
"""For routes whose answer depends on the address and the catalogue alone."""


def forbid_replay(request: Request) -> None:
    """For one answer of such a route that the clock alone can make untrue."""
    setattr(request.state, _REVISION, None)


class _Answer(NamedTuple):
    revision: int
    start: Message
    body: Message
    size: int


class Replay:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._answers: LRUCache[tuple[object, ...], _Answer] = LRUCache(ROOM, lambda a: a.size)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            return await self._app(scope, receive, send)
        # Pages name the host that they were asked on.
        host = next((value for name, value in scope["headers"] if name == b"host"), b"")
        address = scope["scheme"], host, scope["raw_path"], scope["query_string"]
        if answer := self._answers.get(address):
            revisions = scope["state"]["site"].revisions
            # The route meets the same failure, and words it.
            with suppress(DatabaseError):
                await revisions.refresh()
                if answer.revision == revisions.total:
                    await send(answer.start)
                    return await send(answer.body)
        start: Message = {}

        async def record(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif (revision := scope["state"].get(_REVISION)) is not None and _is_plain(start):
                size = len(message["body"]) + sum(map(len, address)) + 1000
                if size <= _LARGEST:
                    self._answers[address] = _Answer(revision, start, message, size)
            await send(message)

        return await self._app(scope, receive, record)


def _is_plain(start: Message) -> bool:
    """A whole answer in one message: neither a stream, nor a file that may be asked for in part."""
    names = {name for name, _ in start["headers"]}
    return start["status"] == 200 and b"content-length" in names and b"etag" not in names
