"""Datasette, serving the SQLite downloads of a site's datasets."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import httpx

from benchmarks.peers import install
from benchmarks.stack import Site
from relarium.stack.ports import LOOPBACK, free_port


@contextmanager
def datasette(site: Site, names: Sequence[str]) -> Iterator[str]:
    """Its address. The files are immutable and their rows counted ahead: its fastest way to run."""
    program = str(install("datasette", "datasette", "uvicorn[standard]") / "datasette")
    files = [site.folder / f"{name}.sqlite" for name in names]
    for file in files:
        download = httpx.get(f"{site.url}/api/v1/datasets/{file.stem}/files/{file.name}")
        file.write_bytes(download.raise_for_status().content)
    counts, port = f"--inspect-file={site.folder / 'counts.json'}", free_port()
    subprocess.run([program, "inspect", counts, *files], check=True)
    command = [program, "serve", counts, f"--port={port}", *(f"--immutable={f}" for f in files)]
    url = f"http://{LOOPBACK}:{port}"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not _answers(url):
                if server.poll() is not None:
                    raise SystemExit("Datasette did not start.")
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False
