"""Sends requests, and times them."""

import re
import subprocess
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from tempfile import NamedTemporaryFile
from threading import Event

import httpx

CONNECTIONS = 8
RUNAWAYS = 16

_IN_TURN = """
local requests, turn = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


def requests_per_second(url: str, paths: Sequence[str], seconds: int) -> float:
    """By wrk, which asks for each of `paths` in turn. Every answer must be a success."""
    httpx.get(url + paths[0], timeout=60).raise_for_status()
    with NamedTemporaryFile("w") as script, NamedTemporaryFile("w") as listed:
        print(_IN_TURN, file=script, flush=True)
        print(*paths, sep="\n", file=listed, flush=True)
        load = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout=60s", f"-s{script.name}"]
        told = subprocess.check_output(["wrk", *load, url, "--", listed.name], text=True)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", told)
    if rate is None or "Non-2xx" in told or "Socket errors" in told:
        raise SystemExit(f"Some requests such as {url}{paths[0]} failed:\n{told}")
    return float(rate[1])


def milliseconds(http: httpx.Client, path: str) -> float:
    started = time.perf_counter()
    http.get(path).raise_for_status()
    return 1000 * (time.perf_counter() - started)


@contextmanager
def runaways(address: str) -> Iterator[None]:
    """Visitors who each send an endless query again as soon as it has been ended or refused."""
    done = Event()

    def pester() -> None:
        with httpx.Client(timeout=120) as http:
            while not done.wait(0.05):
                with suppress(httpx.TransportError):
                    http.get(address)

    with ThreadPoolExecutor(RUNAWAYS) as pool:
        for _ in range(RUNAWAYS):
            pool.submit(pester)
        try:
            time.sleep(1)
            yield
        finally:
            done.set()
