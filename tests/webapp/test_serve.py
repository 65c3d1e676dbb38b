"""`relarium serve` on its own, as its container runs it."""

import subprocess
from contextlib import contextmanager, suppress
from dataclasses import replace

import httpx
import psutil

from relarium.settings import Settings
from relarium.stack.ports import LOOPBACK, free_port
from relarium.stack.provision import operating
from tests.stack import RELARIUM, wait_until
from tests.webapp.desk import Desk, refusal


def variables(site):
    return {
        "RELARIUM_PORT": str(site.port),
        "RELARIUM_DB_HOST": LOOPBACK,
        "RELARIUM_DB_PORT": str(site.sql_port),
    }


@contextmanager
def serving(site, **more):
    def answers():
        assert process.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{site.url}/healthz")

    with subprocess.Popen([*RELARIUM, "serve"], env=site.env | variables(site) | more) as process:
        try:
            wait_until(answers)
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def test_a_port_in_use_is_one_line(site):
    assert f"Port {site.port} is in use" in site.refusal("serve", env=variables(site))


def test_missing_secrets_are_one_line(new_site):
    assert "relarium init" in new_site.refusal("serve", env=variables(new_site))


def test_workers_hold_the_upload_limit_and_end_with_the_server(site, desk):
    second = Desk(replace(site, port=free_port()), desk.name)
    with serving(second.site, RELARIUM_MAX_UPLOAD_MB="1", RELARIUM_WORKERS="2") as server:
        declared, streamed = b"x" * 1_000_001, (b"x" * 100_000 for _ in range(30))
        for body in (declared, streamed):
            assert "1 MB" in refusal(second.submit(body, site.token, model="big"), 413)
        entry = second.submit(desk.predictions(), site.token, model="small").json()
        workers = server.children()
    assert entry["id"] in [listed["id"] for listed in desk.entries()]
    assert len(workers) >= 2

    def runs(worker):
        with suppress(psutil.NoSuchProcess):
            return worker.status() != psutil.STATUS_ZOMBIE

    wait_until(lambda: not any(map(runs, workers)))


def test_the_site_answers_503_while_mariadb_is_down_and_then_recovers(new_site):
    site = new_site
    site.run("init")
    with serving(site):
        for _ in range(2):
            for path in ("healthz", "api/v1/datasets", "api/v1/connection", "api/v1/boards/a.b"):
                assert "does not answer" in refusal(httpx.get(f"{site.url}/{path}"), 503)
            page = httpx.get(site.url)
            assert page.status_code == 503 and "<h1>Service Unavailable" in page.text
            with operating(Settings(home=site.home), site.sql_port):
                assert httpx.get(f"{site.url}/healthz").status_code == 200
                assert "No dataset is published yet" in httpx.get(site.url).text
