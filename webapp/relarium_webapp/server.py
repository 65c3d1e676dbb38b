"""Runs the application under uvicorn."""

import os

import uvicorn

from relarium.catalogue.accounts import site_url
from relarium.settings import Settings
from relarium.stack.ports import require_port

GRACE_SECONDS = 2


def run(settings: Settings) -> None:
    # Workers would meet a missing secret or a taken port with a traceback, so look first.
    site_url(settings)
    require_port(settings.host, settings.port, "RELARIUM_PORT")
    # The boards' matrices are small, and more threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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
