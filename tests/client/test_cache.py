import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from relarium.errors import RelariumError
from relarium.local.cache import Cache, UnreachableError
from relarium.records import File

BODY = random.Random(0).randbytes(1000)
FILE = File(name="t.parquet", sha256=hashlib.sha256(BODY).hexdigest(), size=len(BODY))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers.get("Range")
        start = int(asked[6:-1]) if asked and server.has_ranges else 0
        server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        self.wfile.write(server.body[start : min(start + server.step, server.end)])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, httpx.Client() as http:
        server.body, server.starts, server.has_ranges = BODY, [], True
        server.step = server.end = len(BODY)
        address = f"http://127.0.0.1:{server.server_port}/file"
        server.fetch = lambda file=FILE: Cache(tmp_path, http).fetch(address, file)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_transfer_that_keeps_breaking_goes_on_where_it_stopped(server):
    server.step = 200
    assert server.fetch().read_bytes() == BODY
    assert server.starts == [0, 200, 400, 600, 800]


@pytest.mark.parametrize(("has_ranges", "start"), [(True, 300), (False, 0)])
def test_the_next_run_resumes(server, has_ranges, start):
    server.end = 300
    with pytest.raises(UnreachableError, match="Run again to resume"):
        server.fetch()
    server.end, server.starts, server.has_ranges = len(BODY), [], has_ranges
    assert server.fetch().read_bytes() == BODY
    assert server.starts == [start]


def test_wrong_bytes_are_refused_and_a_damaged_copy_is_fetched_again(server):
    server.body = BODY[::-1]
    with pytest.raises(RelariumError, match="does not match its checksum"):
        server.fetch()
    server.body = BODY
    server.fetch().write_bytes(b"damaged")
    assert server.fetch().read_bytes() == BODY


def test_many_callers_share_one_transfer(server):
    with ThreadPoolExecutor(8) as pool:  # Each opens the lock anew, as a process would.
        assert set(pool.map(lambda _: server.fetch().read_bytes(), range(8))) == {BODY}
    assert server.starts == [0]


def test_a_checksum_is_never_a_path(server):
    with pytest.raises(RelariumError, match="no valid checksum"):
        server.fetch(FILE.model_copy(update={"sha256": "../out"}))
