import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from relarium.client import Client
from tests.webapp.desk import Desk, bearer, refusal


def stored(site):
    files = sorted(site.settings.paths.files.iterdir())
    return files, site.admin_sql("SELECT COUNT(*) FROM relarium.entries")


def test_predictions_are_scored_and_kept(site, desk):
    csv = desk.predictions(wrong=15).encode()
    with Client(site.url, site.token) as client:
        entry = client.submit(client.task(desk.name), csv, model="Žížala", details={"seed": 3})
    assert (entry.model, entry.author, entry.provenance) == ("Žížala", "tester", "scored")
    assert (entry.metrics["accuracy"], entry.details) == (0.75, {"seed": 3})
    assert entry.intervals["accuracy"][0] < 0.75 < entry.intervals["accuracy"][1]
    assert entry.url == f"{site.url}/entry/{entry.id}"
    assert site.api(f"entries/{entry.id}").json() == entry.model_dump(mode="json")
    ((name,),) = site.admin_sql(
        "SELECT predictions_sha256 FROM relarium.entries WHERE id = %s", entry.id
    )
    assert (site.settings.paths.files / name).read_bytes() == csv


def test_only_checked_entries_are_ranked_and_ties_share_a_rank(site):
    desk = Desk(site, "ranks").publish()
    learner = site.settings.paths.learner_token.read_text()
    desk.report(model="boast", metric="accuracy", value=1)
    desk.submit(desk.predictions(wrong=30), model="poor")
    desk.submit(desk.predictions(wrong=6), learner, model="ours")
    desk.submit(desk.predictions(wrong=6), model="theirs")
    assert [(e["rank"], e["model"], e["provenance"]) for e in desk.entries()] == [
        (1, "ours", "reproduced"),
        (1, "theirs", "scored"),
        (3, "poor", "scored"),
        (None, "boast", "self-reported"),
    ]


def test_a_lower_error_ranks_higher(site):
    desk = Desk(site, "errors").publish(target="customers.spend")
    for guess in (900, 130):
        csv = "id,prediction\n" + "".join(f"{key},{guess}\n" for key in range(1, 61))
        desk.submit(csv, model=f"always {guess}")
    assert [entry["model"] for entry in desk.entries()] == ["always 130", "always 900"]


def test_resends_make_one_entry_even_at_once(desk):
    csv, token = desk.predictions(wrong=1), desk.site.token
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: desk.submit(csv, token, model="resent"), range(8)))
    assert {answer.status_code for answer in answers} == {201}
    (number,) = {answer.json()["id"] for answer in answers}
    assert [entry["id"] for entry in desk.entries() if entry["model"] == "resent"] == [number]
    assert desk.submit(desk.predictions(wrong=2), model="resent").json()["id"] != number


def test_only_the_author_withdraws_and_a_resend_undoes_it(site, desk):
    number = desk.submit(desk.predictions(), model="regretted").json()["id"]
    url = f"{site.url}/api/v1/entries/{number}"
    other = site.settings.paths.learner_token.read_text()
    assert "token" in refusal(httpx.delete(url), 401)
    assert "Only the token" in refusal(httpx.delete(url, headers=bearer(other)), 403)
    assert httpx.delete(url, headers=bearer(site.token)).status_code == 204
    assert "withdrawn" in refusal(httpx.get(url), 404)
    assert number not in [entry["id"] for entry in desk.entries()]
    again = desk.submit(desk.predictions(), model="regretted", details='{"note": 1}').json()
    assert (again["id"], again["details"]) == (number, {"note": 1})


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda csv: "", "not a readable CSV"),
        (lambda csv: b"\xff\x00\xfe\n\x80", "CSV|header"),
        (lambda csv: csv.replace("prediction", "guess"), "lacks prediction"),
        (lambda csv: csv.rpartition("\n")[0], "1 tested key is missing"),
        (lambda csv: csv + "\n999,gold", "not in folds.csv"),
        (lambda csv: csv.replace("gold", "platinum"), "not among the classes"),
    ],
)
def test_bad_predictions_store_nothing(site, desk, spoil, words):
    before = stored(site)
    line = refusal(desk.submit(spoil(desk.predictions()), model="bad"), 422)
    assert any(part in line for part in words.split("|"))
    assert stored(site) == before


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ({}, "Check model"),
        ({"model": " "}, "1 to 100"),
        ({"model": "m" * 101}, "1 to 100"),
        ({"model": "a\nb"}, "printable"),
        ({"model": "m", "details": "{"}, "Invalid JSON"),
        ({"model": "m", "details": "[1]"}, "Check details"),
        ({"model": "m", "details": '{"loss": NaN}'}, "NaN"),
        ({"model": "m", "details": '{"a": "\\ud800"}'}, "Invalid JSON"),
        ({"model": "m", "details": '{"a":' + "[" * 40 + "]" * 40 + "}"}, "nest"),
        ({"model": "m", "details": json.dumps({"a": "x" * 16_000})}, "16,000"),
    ],
)
def test_bad_parameters_are_named(desk, query, words):
    assert words in refusal(desk.submit(desk.predictions(), **query), 422)


@pytest.mark.parametrize("view", ["predictions?model=m", "scores"])
def test_the_token_is_checked_before_the_body(desk, view):
    assert "token" in refusal(httpx.post(f"{desk.url}/{view}", content="{" * 2_000_000), 401)


def test_a_revoked_token_is_refused(site, desk):
    token = site.run("token", "create", "leaver").stdout.strip()
    site.admin_sql("UPDATE relarium.tokens SET revoked_at = NOW() WHERE name = 'leaver'")
    assert "revoked" in refusal(desk.submit(desk.predictions(), token, model="m"), 401)


def test_a_self_reported_score_keeps_its_further_fields(desk):
    fields = {"model": "RDN", "metric": "auroc", "value": 0.8, "details": {"a": 1}, "folds": 10}
    answer = desk.report(**fields)
    assert answer.status_code == 201
    entry = answer.json()
    assert (entry["metrics"], entry["details"]) == ({"auroc": 0.8}, {"a": 1, "folds": 10})
    assert desk.report(**fields).json() == entry


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"model": "m", "metric": "rmse", "value": 1}', 422, "Choose from accuracy"),
        ('{"model": "m", "metric": "accuracy", "value": 87}', 422, "from 0 to 1"),
        ('{"model": "m", "metric": "accuracy", "value": NaN}', 422, "finite"),
        ('{"model": "m", "metric": "accuracy", "value": 1, "loss": 1e999}', 422, "infinity"),
        ('{"model": "m", "metric": "accuracy"}', 422, "Check value"),
        ('{"model": "m", "metric": "accuracy", "value": 1, "version": "0"}', 409, "changed"),
        ("accuracy=1", 422, "Check the body"),
        pytest.param(" " * 1_000_001, 413, "1 MB", id="oversized"),
    ],
)
def test_a_bad_self_reported_score_is_refused(site, desk, body, status, words):
    answer = httpx.post(f"{desk.url}/scores", content=body, headers=bearer(site.token))
    assert words in refusal(answer, status)


def test_a_board_outlives_its_version_and_its_dataset(site):
    desk = Desk(site, "aging").publish()
    old, folds, csv = desk.get().json()["version"], desk.get("/folds.csv").text, desk.predictions()
    entry = desk.submit(csv, model="early", version=old).json()

    desk.publish(seed=1)
    assert desk.get().json()["version"] in refusal(desk.submit(csv, model="m", version=old), 409)
    assert (desk.entries(), desk.entries(version=old)) == ([], [entry])
    assert desk.get("/folds.csv", version=old).text == folds != desk.get("/folds.csv").text
    assert "earlier version" in httpx.get(entry["url"]).text

    site.run("remove", "aging", "--yes")
    assert "aging" not in [dataset["name"] for dataset in site.api("datasets").json()]
    assert httpx.get(f"{site.url}/dataset/aging").status_code == 404
    assert "closed" in refusal(desk.submit(csv, model="late"), 409)
    assert "closed" in refusal(desk.report(model="late", metric="accuracy", value=1), 409)
    assert desk.entries(version=old) == [entry]
    assert "closed" in httpx.get(entry["url"]).text
