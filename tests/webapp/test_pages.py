import html
import json
import re
import subprocess
import sys

import httpx
import pytest

from relarium_webapp.pages import formats
from tests.webapp.records import amend

MARKUP = "<i>'&\""
ODD_DUMP = f"""
SET foreign_key_checks = 0;
CREATE TABLE `100% {MARKUP}` (id int PRIMARY KEY, `{MARKUP}` int);
CREATE TABLE child (id int, FOREIGN KEY (id) REFERENCES `100% {MARKUP}` (id));
INSERT INTO `100% {MARKUP}` VALUES (1, 42);
INSERT INTO child VALUES (1), (7), (8);
"""


def page(site, path):
    return httpx.get(site.url + path).raise_for_status().text


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def snippet(markup, name):
    return html.unescape(re.search(rf'data-snippet="{name}".*?<code>(.*?)</code>', markup, re.S)[1])


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def odd(site):
    """The record of a dataset with no task, odd names, orphans, a note and a download."""
    site.add("odd", ODD_DUMP)
    return amend(
        site, "odd", title="Odd Names", credit=f"By {MARKUP}", notes=["A trigger was left out."]
    )


def test_a_dataset_is_found_by_name_or_title_in_any_case(site, odd):
    assert len({page(site, f"/dataset/{name}") for name in ("odd", "Odd Names", "ODD")}) == 1


def test_a_dataset_page_shows_notes_orphans_and_downloads(site, odd):
    markup = page(site, "/dataset/odd")
    (download,) = (file for file in odd["files"] if file["name"] == "odd.sql.gz")
    for fact in (
        "A trigger was left out.",
        "2 orphans",
        "no task",
        "odd.sql.gz",
        download["sha256"],
    ):
        assert fact in words(markup)
    link = re.search(r'href="([^"]*)">schema.toml', markup)[1]
    assert "[tables.child]" in page(site, link)


def test_what_users_wrote_stays_text(site, odd, desk):
    details = json.dumps({MARKUP: MARKUP, "nested": [MARKUP]})
    entry = desk.submit(desk.predictions(), model=MARKUP, details=details).json()
    for path in ("/dataset/odd", "/dataset/desk/task/main", f"/entry/{entry['id']}"):
        markup = page(site, path)
        assert "<i>" not in markup and MARKUP in words(markup)
    assert "<i>" not in httpx.get(f"{site.url}/dataset/{MARKUP}").text


def test_a_task_shows_what_it_hides_and_what_a_score_proves(site, desk):
    desk.submit(desk.predictions(wrong=12), model="fair")
    text = words(page(site, "/dataset/desk/task/main"))
    assert "The target, and customers.city" in text
    assert re.search(r"fair tester scored 0\.8000 0\.\d{4} to 0\.\d{4}", text)
    assert "scored proves the arithmetic" in text


def test_the_connection_snippets_run(site, odd):
    markup = page(site, "/dataset/odd")
    counted = output("sh", "-c", snippet(markup, "mariadb"), input="SELECT COUNT(*) FROM child")
    assert counted.split()[-1] == "3"
    assert output(sys.executable, "-c", snippet(markup, "sqlalchemy")) == "[(1, 42)]\n"


def test_the_submission_snippet_runs(site, desk, tmp_path):
    (tmp_path / "predictions.csv").write_text(desk.predictions())
    script = snippet(page(site, "/dataset/desk/task/main"), "submit")
    answer = output("sh", "-c", script, cwd=tmp_path, env=site.env | {"RELARIUM_TOKEN": site.token})
    assert json.loads(answer)["metrics"]["accuracy"] == 1
    assert (tmp_path / "folds.csv").read_text().startswith("id,fold")


@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("/dataset/shopp", "Did you mean 'shop'"),
        ("/entry/0", "no entry 0"),
        ("/dataset/shop/task/mian", "Did you mean 'main'"),
        ("/dataset/shopp/thumbnail.svg", "Did you mean 'shop'"),
        ("/assets/img/datasets-generated/shopp.svg", "Did you mean 'shop'"),
        ("/redoc", "nothing at /redoc"),
    ],
)
def test_a_wrong_address_gets_a_page_that_helps(site, path, hint):
    answer = httpx.get(site.url + path)
    assert (answer.status_code, answer.headers["content-type"]) == (404, "text/html; charset=utf-8")
    assert hint in words(answer.text)
    assert answer.headers["content-security-policy"].startswith("default-src 'none'")


def test_scores_and_sizes_are_short():
    scores = [0, 0.87234, 1, -12.3456, 26_000.4, 2e-5, 3e40]
    shown = ["0.0000", "0.8723", "1.0000", "-12.35", "26,000", "2.000e-05", "3.000e+40"]
    assert [formats.score(value) for value in scores] == shown
    sizes = [formats.size(size) for size in (0, 999, 999_600, 27_540_000, 2e12)]
    assert sizes == ["0 B", "999 B", "1 MB", "27.5 MB", "2.0 TB"]
