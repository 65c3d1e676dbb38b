import asyncio
import csv
import io
import json
import re
from dataclasses import replace
from statistics import stdev
from xml.etree import ElementTree

import httpx
import pytest
from sqlalchemy import event

from relarium_webapp.boards import find_board
from relarium_webapp.memory import Memory
from relarium_webapp.pages import rankings
from relarium_webapp.ranking import leaderboard
from relarium_webapp.ranking.leaderboard import read_leaderboard
from relarium_webapp.site import Site
from tests.webapp.desk import Desk, bearer, refusal
from tests.webapp.test_pages import page, words

ODD = r"=<i>\x_%"


def send(desk, model, wrong, seed=None, token=None):
    details = json.dumps({} if seed is None else {"seed": seed})
    answer = desk.submit(desk.predictions(wrong), token, model=model, details=details)
    return answer.raise_for_status().json()


@pytest.fixture(scope="module")
def league(site):
    desk = Desk(site, "league").publish()
    learner = site.settings.paths.learner_token.read_text()
    for seed, wrong in enumerate((3, 6, 9)):
        send(desk, "dbformer", wrong, seed, learner)
    send(desk, "dbformer", 40)
    for wrong in (0, 24, 30):
        send(desk, "lucky", wrong, seed=1)
    send(desk, ODD, 8)
    regretted = send(desk, ODD, 28)
    httpx.delete(f"{site.url}/api/v1/entries/{regretted['id']}", headers=bearer(site.token))
    desk.report(model="boast", metric="accuracy", value=1)
    desk.report(model="aside", metric="auroc", value=0.9)
    return desk


def test_a_row_is_the_mean_of_one_authors_seeds(league):
    board = league.get("/scores").json()
    rows = board["standings"]
    assert [
        (r["rank"], r["model"], r["seeds"], r["tries"], r["tied_with_leader"]) for r in rows
    ] == [
        (1, "dbformer", 3, 3, True),
        (2, ODD, 1, 2, True),
        (3, "lucky", 1, 3, False),
        (4, "dbformer", 1, 1, False),
    ]
    assert [r["metrics"]["accuracy"] for r in rows] == pytest.approx([0.9, 52 / 60, 0.7, 1 / 3])
    assert rows[0]["spread"] == pytest.approx(stdev([0.95, 0.9, 0.85]))
    assert rows[0]["interval"][0] < 0.9 < rows[0]["interval"][1]
    assert [entry["rank"] for entry in board["entries"]] == [1, 1, 1, 2, 3, 3, 3, 4, None, None]
    assert rows[3]["interval"] == pytest.approx(board["entries"][7]["intervals"]["accuracy"])
    assert [(r["rank"], r["model"]) for r in board["reported"]] == [
        (None, "boast"),
        (None, "aside"),
    ]
    assert board["baseline"] == league.get().json()["baseline"]


def test_a_withdrawal_shows(site, league):
    row = league.get("/scores").json()["standings"][1]
    assert (row["withdrawn"], row["author_tries"]) == (1, 8)
    for path in ("/dataset/league", "/board/league.main"):
        text = words(page(site, path))
        assert "0.7000 with withdrawn" in text and "1 withdrawn" in text


def test_regression_seeds_average_their_errors(site):
    desk = Desk(site, "guesses").publish(target="customers.spend")
    for model, guess in (("near", 120), ("near", 140), ("far", 9e99), ("far", 900)):
        lines = "".join(f"{key},{guess}\n" for key in range(1, 61))
        desk.submit(f"id,prediction\n{lines}", model=model).raise_for_status()
    near, far = desk.get("/scores").json()["standings"]
    assert near["metrics"]["rmse"] == pytest.approx(sum(run["value"] for run in near["runs"]) / 2)
    assert near["interval"][0] < near["metrics"]["rmse"] < near["interval"][1]
    assert (near["model"], far["tied_with_leader"]) == ("near", False)
    assert "4.500e+99" in page(site, "/board/guesses.main")


def test_a_board_exports(site, league):
    stem = "boards/league.main/scores"
    rows = list(csv.DictReader(io.StringIO(site.api(f"{stem}.csv").text)))
    assert [row["model"] for row in rows[:3]] == ["dbformer", f"'{ODD}", "lucky"]
    assert float(rows[0]["low"]) < float(rows[0]["accuracy"]) < float(rows[0]["high"])
    assert site.api(f"{stem}.json").json()["standings"] == site.api(stem).json()["standings"]
    latex = site.api(f"{stem}.tex").text
    assert r"\textbf{0.9000 $\pm$ 0.0500}" in latex and r"\textbackslash{}x\_\%" in latex
    assert {line.count(" & ") for line in latex.splitlines() if line.endswith(r"\\")} == {7}
    assert "format" in refusal(httpx.get(f"{site.url}/api/v1/{stem}.xls"), 422)


def test_the_leaderboard_and_old_boards(site, league):
    desk = Desk(site, "cup").publish()
    learner = site.settings.paths.learner_token.read_text()
    old = send(desk, "dbformer", 3, token=learner)["version"]
    send(desk, ODD, 12)

    def covered():
        (row,) = (row for row in site.api("leaderboard").json()["models"] if row["model"] == ODD)
        return sorted(row["results"])

    assert covered() == ["cup.main", "league.main"]
    markup = page(site, "/leaderboard")
    assert "<i>" not in markup and ODD in words(markup) and "style=" not in markup
    plot = ElementTree.fromstring(re.search(r"<svg.*</svg>", markup, re.S)[0])
    assert any(text.text.startswith("Critical difference") for text in plot.iter("text"))
    assert site.api("leaderboard.json").json() == site.api("leaderboard").json()
    assert f"'{ODD}" in site.api("leaderboard.csv").text
    assert r"x\_\%" in site.api("leaderboard.tex").text

    desk.publish(seed=1)
    assert covered() == ["league.main"]
    versions = site.api("boards/cup.main/versions").json()
    assert [(v["is_current"], v["entries"]) for v in versions] == [(True, 0), (False, 2)]
    assert f"/board/cup.main?version={old}" in page(site, "/board/cup.main")
    assert "earlier version" in page(site, f"/board/cup.main?version={old}")

    send(desk, ODD, 12)
    site.run("remove", "cup", "--yes")
    assert covered() == ["league.main"]
    text = words(page(site, f"/board/cup.main?version={old}"))
    assert "closed" in text and "0.9500" in text
    assert "dbformer" in site.api(f"boards/cup.main/scores.csv?version={old}").text
    assert "/board/cup.main" in page(site, "/leaderboard")


@pytest.mark.parametrize(
    "path",
    [
        "board/nothing",
        "board/league.main?version=0",
        "board/league.main?page=2",
        "leaderboard?page=0",
    ],
)
def test_a_wrong_address_is_not_found(site, league, path):
    assert httpx.get(f"{site.url}/{path}").status_code == 404


@pytest.fixture
def worker(site):
    worker = Site.open(site.settings)
    yield worker
    worker.catalogue.dispose()


def test_the_leaderboard_reads_no_losses_and_no_unchanged_board_twice(league, worker):
    sent = []
    event.listen(worker.catalogue, "before_cursor_execute", lambda *call: sent.append(call[2]))
    assert read_leaderboard(worker).models
    assert "losses" not in "".join(sent)
    sent.clear()
    worker.revisions.total += 1
    assert read_leaderboard(worker).models and sent == []


def test_a_later_page_is_still_tested_against_the_leader(league, worker):
    board = find_board(worker, "league.main")
    whole = rankings.read_sheet(worker, board).board.standings
    later = rankings.read_sheet(worker, board, 2, rows=2).board.standings
    assert [(r.rank, r.p_value) for r in later] == [(r.rank, r.p_value) for r in whole[2:]]


@pytest.mark.parametrize("batch", [1, 2, 16])
def test_kept_batches_sum_to_what_a_new_worker_reads(site, league, worker, monkeypatch, batch):
    def read(one):
        async def refresh():
            await one.revisions.refresh()
            one.revisions.close()

        asyncio.run(refresh())
        return read_leaderboard(one)

    def afresh():
        with monkeypatch.context() as patch:
            patch.setattr(leaderboard, "BATCH", 1_000)
            return read(replace(worker, memory=Memory()))

    monkeypatch.setattr(leaderboard, "BATCH", batch)
    before = read(worker)
    # Its name sorts first, so every other board moves within the batches.
    desk = Desk(site, f"a_batch_{batch}").publish()
    published = read(worker)
    assert before != published == afresh()
    send(desk, "batched", 3)
    assert published != read(worker) == afresh()
    site.run("remove", desk.name, "--yes")
    assert read(worker) == before


def test_an_entry_shows_its_settings_and_folds_as_tables(site, desk):
    folds = [{"fold": 0, "steps": 70}, {"fold": 1, "steps": 90}]
    told = {"settings": json.dumps({"budget": 60}), "details": json.dumps({"folds": folds})}
    entry = desk.submit(desk.predictions(), model="tabled", **told).json()
    text = words(page(site, f"/entry/{entry['id']}").replace("><", "> <"))
    assert "Settings Name Value budget 60 Details: folds fold steps 0 70 1 90" in text


def test_a_board_links_to_its_task(site, league):
    assert 'href="/dataset/league/task/main"' in page(site, "/board/league.main")
