import hashlib
import re

import httpx
import pytest

from relarium.client import Client
from relarium.records import DIAGRAM
from tests.stack import ROOT
from tests.webapp.desk import bearer, refusal


def test_the_client_reads_a_dataset_its_task_and_the_guest_login(site):
    with Client(site.url) as client:
        dataset, task = client.dataset("shop"), client.task("shop")
        assert dataset in client.datasets()
        assert (dataset.table_count, dataset.row_count, dataset.tasks) == (2, 240, ("main",))
        assert client.schema("shop").table("orders").foreign_keys[0].parent == "customers"
        assert (str(task.target), task.key) == ("customers.tier", ("id",))
        header, *lines = client.folds(task).splitlines()
        assert (header, len(lines)) == (b"id,fold", 60)
        assert client.board(task).metric == "accuracy"
        guest = client.connection()
    assert (guest.port, guest.user, guest.password) == (site.sql_port, "guest", "ctu-relational")


@pytest.mark.parametrize("view", ["", "/folds.csv", "/scores"])
def test_a_task_is_a_view_of_its_board(site, view):
    by_board = site.api(f"boards/shop.main{view}")
    assert by_board.content == site.api(f"datasets/shop/tasks/main{view}").content


def test_a_file_comes_with_its_checksum(site):
    (listed,) = (f for f in site.api("datasets/shop").json()["files"] if f["name"] == DIAGRAM)
    sent = site.api(f"datasets/shop/files/{DIAGRAM}")
    assert sent.headers["etag"] == f'"{listed["sha256"]}"'
    assert hashlib.sha256(sent.content).hexdigest() == listed["sha256"]
    assert sent.headers["content-type"] == "image/svg+xml"
    assert "sandbox" in sent.headers["content-security-policy"]
    assert httpx.get(sent.url, headers={"If-None-Match": sent.headers["etag"]}).status_code == 304
    assert httpx.get(sent.url, headers={"Range": "bytes=0-3"}).content == b"<svg"


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("datasets/shopp", 404, "Did you mean 'shop'"),
        ("datasets/SHOP/schema", 404, "Did you mean 'shop'"),
        ("datasets/a%0Ab%00", 404, "no dataset"),
        ("datasets/shopp/tasks/main", 404, "no dataset"),
        ("datasets/shop/tasks/mian", 404, "Did you mean 'main'"),
        ("datasets/shop/tasks/main/scores?version=0", 404, "no version '0'"),
        ("datasets/shop/files/answers.parquet", 404, "no file of shop"),
        ("boards/shop", 404, "no board"),
        (f"entries/{10**30}", 404, "no entry"),
        ("entries/first", 422, "Check id"),
        ("nothing", 404, "nothing at /api/v1/nothing"),
        ("boards/shop.main/predictions", 405, "takes no GET"),
        ("token", 401, "relarium token create"),
    ],
)
def test_a_mistake_gets_one_line(site, path, status, words):
    assert words in refusal(httpx.get(f"{site.url}/api/v1/{path}"), status)


def test_a_token_says_whose_it_is(site):
    url = f"{site.url}/api/v1/token"
    identity = httpx.get(url, headers=bearer(site.token)).json()
    assert identity == {"name": "tester", "is_learner": False}
    stranger = httpx.get(url, headers=bearer("guess"))
    assert "unknown" in refusal(stranger, 401)
    assert stranger.headers["www-authenticate"] == "Bearer"


def test_every_route_is_documented(site):
    manual = (ROOT / "docs/api.md").read_text()
    for path, methods in site.api("openapi.json").json()["paths"].items():
        short = re.sub(r"/boards/\{board\}|/datasets/\{name\}/tasks/\{task\}", "…", path)
        for method in methods:
            assert f"`{method.upper()} {short.removeprefix('/api/v1')}`" in manual
