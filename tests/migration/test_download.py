import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from relarium.errors import RelariumError
from relarium_migration.sources import retry
from relarium_migration.sources.download import download
from tests.stack import shop_dump

DUMP = shop_dump().encode()


class Flaky(BaseHTTPRequestHandler):
    """Takes its next behaviour from `server.script`: a status, or how many bytes to send."""

    def do_GET(self):
        server = self.server
        step = server.script.pop(0) if server.script else "all"
        asked = self.headers.get("Range")
        server.ranges.append(asked)
        if isinstance(step, int) and step < 600:
            self.send_error(step)
            return
        tag = f'"{hashlib.md5(server.body).hexdigest()}"'
        start = int(asked[6:-1]) if asked and self.headers.get("If-Range") == tag else 0
        self.send_response(206 if start else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Length", str(len(server.body) - start))
        self.send_header(
            "Content-Range", f"bytes {start}-{len(server.body) - 1}/{len(server.body)}"
        )
        self.end_headers()
        self.wfile.write(server.body[start:][: None if step == "all" else step])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retry, "PAUSES", (0, 0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as server:
        server.body, server.script, server.ranges = DUMP, [], []
        server.url = f"http://127.0.0.1:{server.server_port}/fetched.sql"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def fetch(server, folder):
    return download(f"{server.url}?key=hush", folder / "partial", folder, lambda _: None)


def test_a_download_retries_and_resumes(server, tmp_path):
    server.script = [503, 1000, 1000, 1000, 1000, 500]
    assert fetch(server, tmp_path).read_bytes() == DUMP
    assert server.ranges[2:] == [f"bytes={n}000-" for n in (1, 2, 3, 4, 4)]


@pytest.mark.parametrize("body", [DUMP, DUMP[::-1]], ids=["same", "changed"])
def test_the_next_run_resumes_unless_the_file_changed(server, tmp_path, body):
    server.script = [1000, 503, 503, 503]
    with pytest.raises(RelariumError, match=r"status 503\. Run again") as caught:
        fetch(server, tmp_path)
    assert "hush" not in str(caught.value)
    server.body = body
    assert fetch(server, tmp_path).read_bytes() == body
    assert server.ranges[-1] == "bytes=1000-"


def test_a_missing_file_is_not_asked_for_again(server, tmp_path):
    server.script = [404]
    with pytest.raises(RelariumError, match="status 404"):
        fetch(server, tmp_path)
    assert len(server.ranges) == 1


def test_a_hash_is_checked_and_then_spares_the_download(site, server, tmp_path):
    digest = hashlib.sha256(DUMP).hexdigest()
    (tmp_path / "m.csv").write_text(f"name,source,sha256\nfetched,{server.url},{digest}\n")
    command = ("migrate", "--manifest", tmp_path / "m.csv")
    server.body = DUMP + b"\n"
    assert "damaged or has changed" in site.refusal(*command)
    server.body = DUMP
    assert "Published fetched" in site.run(*command).stdout
    assert "unchanged" in site.run(*command).stdout
    assert len(server.ranges) == 2
