"""Makes each request look as it did to the visitor, before a reverse proxy passed it on."""

from urllib.parse import unquote

from pydantic import HttpUrl
from starlette.types import ASGIApp, Receive, Scope, Send


class PublicAddress:
    """The proxy may strip the path's prefix, or leave it."""

    def __init__(self, app: ASGIApp, url: HttpUrl) -> None:
        self._app = app
        self._scheme = url.scheme
        self._host = str(url).split("/")[2].encode()
        self._raw_prefix = (url.path or "").rstrip("/").encode()
        self._prefix = unquote(self._raw_prefix)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            others = [header for header in scope["headers"] if header[0] != b"host"]
            scope["headers"] = [(b"host", self._host), *others]
            scope["scheme"], scope["root_path"] = self._scheme, self._prefix
            if not f"{scope['path']}/".startswith(f"{self._prefix}/"):
                scope["path"] = self._prefix + scope["path"]
                scope["raw_path"] = self._raw_prefix + scope["raw_path"]
        await self._app(scope, receive, send)
