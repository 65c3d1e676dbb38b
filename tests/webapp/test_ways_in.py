"""The client, the command, the form and the printed script, and the limits on them all."""

import gzip
import io
import json
import subprocess
import sys
from dataclasses import replace

import httpx
import pandas as pd
import pytest

from relarium import Client
from relarium.stack.ports import free_port
from tests.stack import shop_dump
from tests.webapp.desk import Desk, bearer, refusal
from tests.webapp.test_pages import snippet, words
from tests.webapp.test_serve import serving

RUN = {
    "seed": 4,
    "links": ["https://example.org/code"],
    "settings": {"depth": 2},
    "seconds": 1.5,
    "hardware": "One abacus",
}


def upload(desk, content, **fields):
    url = f"{desk.site.url}/upload/{desk.name}.main"
    return httpx.post(url, data=fields, files={"predictions": content}, follow_redirects=True)


def test_an_entry_keeps_and_shows_how_it_was_made(site, desk):
    frame = pd.read_csv(io.StringIO(desk.predictions(wrong=3)))
    with Client(site.url, site.token) as client:
        entry = client.submit(desk.name, frame, model="kept", **RUN)
        assert entry.model_dump(mode="json", include=set(RUN)) == RUN
        shown = words(httpx.get(entry.url).text)
        for fact in ("Seed4", "1.5 s", "One abacus", "example.org/code", "depth2", "Download"):
            assert fact in shown
        assert site.api(f"entries/{entry.id}/predictions").text == frame.to_csv(index=False)
        client.withdraw(entry)
    assert httpx.get(f"{site.url}/api/v1/entries/{entry.id}/predictions").status_code == 404


def test_a_seed_makes_another_entry_and_a_format_does_not(desk):
    csv = desk.predictions(wrong=4)
    first = desk.submit(csv, model="seeds", seed=1, hardware="CPU").json()
    assert desk.submit(gzip.compress(csv.encode()), model="seeds", seed=1).json() == first
    others = [desk.submit(csv, model="seeds", **query).json() for query in ({"seed": 2}, {})]
    assert len({entry["id"] for entry in (first, *others)}) == 3
    retold = desk.submit(csv, model="seeds", seed=1, details='{"seed": 9}')
    assert "one seed" in refusal(retold, 422)


@pytest.mark.parametrize(
    "query",
    [
        {"link": "javascript:alert(1)"},
        {"link": "http://"},
        {"seed": 2**63},
        {"seconds": "nan"},
        {"settings": "[]"},
        {"hardware": "x" * 201},
    ],
)
def test_a_bad_fact_is_named(desk, query):
    line = refusal(desk.submit(desk.predictions(), model="m", **query), 422)
    assert f"Check {next(iter(query))}" in line


def test_the_commands_submit_withdraw_list_and_revoke(site, desk, tmp_path):
    (file := tmp_path / "p.csv").write_text(desk.predictions(wrong=6))
    env = {"RELARIUM_TOKEN": site.run("token", "create", "visitor").stdout}
    command = ["submit", desk.name, file, "--model", "typed", "--seed", 0]
    entry = json.loads(site.run(*command, "--link", "http://a.example", "--json", env=env).stdout)
    assert (entry["metrics"]["accuracy"], entry["seed"], len(entry["links"])) == (0.9, 0, 1)
    assert entry["url"] in site.run(*command, env=env).stdout
    site.run("withdraw", entry["id"], env=env)
    assert "typed" not in [listed["model"] for listed in desk.entries()]

    site.run("token", "revoke", "visitor")
    assert "revoked" in site.refusal(*command, env=env)
    assert "revoked 1 visitor" in " ".join(site.run("token", "list").stdout.split())
    assert "own learner" in site.refusal("token", "revoke", "relarium-learner")


def test_the_plain_install_is_enough_to_submit():
    script = (
        "import sys, relarium; assert 'httpx' not in sys.modules; import relarium.commands;"
        "assert not {'sqlalchemy', 'pyarrow', 'pandas', 'fastapi'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_form_leads_to_the_entry_or_to_the_fault(site, desk):
    csv, fields = desk.predictions().encode(), {"token": site.token, "model": "formal"}
    answer = upload(desk, csv, **fields, seed="", links="http://a.example http://b.example")
    assert "/entry/" in answer.url.path and "b.example" in answer.text
    for content, changed, status, cause in [
        (csv + b"\n99,gold", {}, 422, "1 key is not in folds.csv"),
        (b"", {}, 422, "choose a file"),
        (csv, {"model": ""}, 422, "Check model"),
        (csv, {"token": "wrong"}, 401, "unknown here"),
        (csv, {"version": "0"}, 409, "has changed"),
    ]:
        answer = upload(desk, content, **fields | changed)
        assert answer.status_code == status and cause in words(answer.text)
        assert "<html" in answer.text and site.token not in answer.text


def test_the_limits_are_stated_and_held(site, desk):
    strict = Desk(replace(site, port=free_port()), desk.name)
    token, csv = site.run("token", "create", "eager").stdout.strip(), desk.predictions()
    limits = {"upload_mb": 1, "unpacked_mb": 2, "entries_per_hour": 2}
    with serving(strict.site, **{f"RELARIUM_MAX_{k.upper()}": str(v) for k, v in limits.items()}):
        assert strict.site.api("limits").json() == limits
        assert "2 MB" in refusal(strict.submit(gzip.compress(bytes(10**7)), token, model="m"), 413)
        assert upload(strict, bytes(1_000_001), token=token, model="m").status_code == 413
        part = b'--b\r\nContent-Disposition: form-data; name="predictions"; filename="p"\r\n\r\n'
        streamed = httpx.post(
            f"{strict.site.url}/upload/desk.main",
            content=iter([part, bytes(2_000_000)]),
            headers={"Content-Type": "multipart/form-data; boundary=b"},
        )
        assert streamed.status_code == 413

        answers = [strict.submit(csv, token, model="m", seed=seed) for seed in (0, 1, 0, 2)]
        assert [answer.status_code for answer in answers] == [201, 201, 201, 429]
        assert 0 < int(answers[-1].headers["Retry-After"]) <= 3600
        report = {"model": "m", "metric": "accuracy", "value": 1}
        refusal(httpx.post(f"{strict.url}/scores", json=report, headers=bearer(token)), 429)
        learner = site.settings.paths.learner_token.read_text()
        assert all(strict.submit(csv, learner, model="m", seed=n).is_success for n in range(3))

        site.admin_sql(
            "UPDATE relarium.entries SET created_at = created_at - INTERVAL 1 HOUR WHERE id = %s",
            answers[0].json()["id"],
        )
        assert strict.submit(csv, token, model="m", seed=2).status_code == 201


KEYLESS = (
    "CREATE TABLE t (`it's, a` varchar(9), f float, at datetime(3), raw varbinary(2), y double);"
    "INSERT INTO t VALUES (NULL, NULL, NULL, NULL, 1), (NULL, NULL, NULL, NULL, 2), "
    + ",".join(
        f"('a,{i % 3}', {i}/7, '2020-01-01 0:0:{i}.5', 0x0{i % 9}, {i}/3)" for i in range(30)
    )
)
BARE = (
    "CREATE TABLE t (a int, b date, y int, PRIMARY KEY (a, b)); INSERT INTO t VALUES "
    + ",".join(f"({i % 4}, '2020-01-{i}', {i % 2})" for i in range(1, 30))
)


def run_the_script(site, dataset, task="main"):
    script = snippet(httpx.get(f"{site.url}/dataset/{dataset}/task/{task}").text, "script")
    assert len(script.splitlines()) <= 10
    env = site.env | {"RELARIUM_TOKEN": site.token}
    entry = json.loads(subprocess.check_output([sys.executable, "-c", script], env=env))
    board = site.api(f"datasets/{dataset}/tasks/{task}/scores").json()["entries"]
    assert entry["id"] in [listed["id"] for listed in board if listed["provenance"] == "scored"]
    return entry


def test_the_printed_script_gets_onto_the_board(site, desk):
    assert run_the_script(site, desk.name)["model"] == "random-forest"
    assert "token" in refusal(desk.get("/examples"), 401)
    first = httpx.get(f"{desk.url}/examples", headers=bearer(site.token)).json()[0]
    assert not {"id", "tier", "city"} & set(first["features"])


@pytest.mark.parametrize(("name", "dump"), [("keyless", KEYLESS), ("bare", BARE)], ids=["1", "2"])
def test_the_printed_script_takes_any_key(site, name, dump):
    site.add(name, f"{dump};", "--target", "t.y")
    run_the_script(site, name)


def test_the_printed_script_predicts_only_the_last_slice_of_a_temporal_task(site):
    site.add("dated", shop_dump(), "--target", "orders.amount", "--time", "placed")
    assert site.api("datasets/dated/tasks/temporal").json()["tested_folds"] == [4]
    assert run_the_script(site, "dated", "temporal")["ignored_rows"] == 0
