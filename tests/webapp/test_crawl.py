"""Every link leads somewhere: on the site's own address, behind a proxy, and on the corpus."""

import subprocess
import sys
from urllib.parse import quote

import httpx
import pytest

from tests.odd import ODD_DUMP, ODD_TABLE
from tests.stack import CORPUS, Site, needs_corpus
from tests.webapp.crawl import crawl, failures
from tests.webapp.desk import Desk

PUBLIC = "https://data.example/lab/relarium"


class Proxy(httpx.HTTPTransport):
    """Passes on what lies under the public address, and nothing else."""

    def __init__(self, site, strips):
        super().__init__()
        self.inner = site.url + ("" if strips else httpx.URL(PUBLIC).path)

    def handle_request(self, request):
        if not str(request.url).startswith(PUBLIC):
            return httpx.Response(404)
        inner = self.inner + str(request.url).removeprefix(PUBLIC)
        return super().handle_request(httpx.Request(request.method, inner))


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("proxied") / "home")
    with site.up("--no-starter", "--no-learner", env={"RELARIUM_PUBLIC_URL": f"{PUBLIC}/"}):
        site.add("odd", ODD_DUMP)
        desk = Desk(site, "shop").publish()
        assert desk.submit(desk.predictions(3), model="m").json()["url"] == f"{PUBLIC}/entry/1"
        yield site
    site.erase()


@pytest.mark.parametrize("strips", [True, False])
def test_every_link_works_under_a_prefix(proxied, strips):
    with httpx.Client(transport=Proxy(proxied, strips)) as http:
        statuses = crawl(http, f"{PUBLIC}/")
        page = http.get(f"{PUBLIC}/dataset/shop").text
    assert failures(statuses) == {}
    reached = {address.removeprefix(PUBLIC) for address in statuses}
    table = f"/dataset/odd/table/{quote(ODD_TABLE, safe='')}"
    assert {"/entry/1", "/docs/api", "/static/site.css", "/statistics", table} <= reached
    assert PUBLIC in page and proxied.url not in page


def test_schemathesis_meets_no_server_error_and_only_documented_answers(proxied, tmp_path):
    known = {"name": "shop", "table": "orders", "task": "main", "board": "shop.main"}
    (tmp_path / "known.toml").write_text(
        "[parameters]\n" + "".join(f'"path.{name}" = "{value}"\n' for name, value in known.items())
    )
    done = subprocess.run(
        [
            *(sys.executable, "-m", "schemathesis.cli", "--config-file=known.toml", "run"),
            *(f"{proxied.url}/api/v1/openapi.json", f"--url={proxied.url}"),
            "--checks=not_a_server_error,status_code_conformance,response_schema_conformance",
            *("--phases=coverage,fuzzing", "--seed=0"),
            *("--max-examples=10", f"--header=Authorization: Bearer {proxied.token}"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "generated" in done.stdout, done.stdout + done.stderr


@pytest.mark.corpus
@needs_corpus
def test_every_page_of_the_corpus_is_served(new_site):
    with new_site.up("--no-starter", "--no-learner"), httpx.Client(timeout=60) as http:
        new_site.run("migrate", "--dumps", CORPUS / "dumps")
        statuses = crawl(http, f"{new_site.url}/")
        tables = sum(dataset["table_count"] for dataset in new_site.api("datasets").json())
    assert failures(statuses) == {}
    assert sum("/table/" in address and "?" not in address for address in statuses) >= tables
