"""Runs the application under uvicorn."""

import socket

import uvicorn

from relarium.catalogue.accounts import site_url
from relarium.errors import RelariumError
from relarium.settings import Settings

GRACE_SECONDS = 2


def run(settings: Settings) -> None:
    # Workers would meet a missing secret or a taken port with a traceback, so look first.
    site_url(settings)
    _check_address(settings.host, settings.port)
    uvicorn.run(
        "relarium_webapp.app:create_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )


def _check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise RelariumError(
            f"The site cannot listen on {host}:{port}: {cause}. "
            "Choose another RELARIUM_PORT or RELARIUM_HOST."
        ) from None
