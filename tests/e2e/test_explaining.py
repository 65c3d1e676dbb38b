"""What mattered and what went wrong: from a learner to the terminal, the API and the page."""

import json
import random
from dataclasses import dataclass, field, replace

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from relarium.client import Client
from relarium_learner.commands.score import print_json, print_table
from relarium_learner.constant import Constant
from relarium_learner.evaluation import evaluate
from relarium_learner.learner import Allowance, Influence
from relarium_learner.run import Run, submit_run
from relarium_learner.site import fetch_source
from tests.browser import LOOKS, assert_usable, dress
from tests.webapp.desk import Desk, bearer, refusal

MEAN = Influence("mean of customers → orders.amount", "customers → orders", "orders", 0.5)
ODD = Influence("[/b] :smile: <img src=x>\x1b[2J", "customers", "customers", 0.25)
ODD_AS_SHOWN = r"[/b] :smile: <img src=x>\x1b[2J"


@dataclass
class Telling:
    """The constant, with influences. Fold 0 has only the first."""

    influences: tuple = (MEAN, ODD)
    facts: dict = field(default_factory=dict)

    def forecast(self, split, allowance):
        told = self.influences if split.fold else self.influences[:1]
        return replace(Constant().forecast(split, allowance), facts=self.facts, influences=told)


@pytest.fixture(scope="module")
def client(site, tmp_path_factory):
    """Of a site with `kinds`, which has 61 classes, and `amounts`."""
    generator = random.Random(0)
    kinds = [f"[/i] <b>kind</b> {n}" for n in range(61) for _ in range(5 + 200 // (n + 1))]
    rows = ",".join(f"({n}, '{k}', {generator.gauss(900, 300):.2f})" for n, k in enumerate(kinds))
    dump = f"CREATE TABLE t (id int PRIMARY KEY, kind text, amount double);INSERT t VALUES {rows};"
    site.add("kinds", dump, "--target", "t.kind")
    site.add("amounts", dump, "--target", "t.amount")
    with Client(site.url, site.token, cache=tmp_path_factory.mktemp("cache")) as client:
        yield client


@pytest.fixture(scope="module")
def desk(site):
    return Desk(site, "told").publish()


def run_of(client, dataset, learner, model="telling"):
    problem = fetch_source(client, client.task(dataset)).problem()
    evaluation = evaluate(problem, learner, Allowance(), lambda _: None)
    return Run(problem.task, model, evaluation, {"seed": 0, "seconds": 1, **evaluation.details}, {})


def test_shares_are_averaged_over_the_folds_and_printed_as_text(client, desk, capsys):
    run = run_of(client, desk.name, Telling((MEAN, ODD, replace(MEAN, feature="n", share=0.125))))
    print_json(run, None)
    told = json.loads(capsys.readouterr().out)["details"]["explanation"]
    assert [one["share"] for one in told["features"]] == [0.5, 0.2, 0.1]
    assert told["tables"] == [{"name": "orders", "share": 0.6}, {"name": "customers", "share": 0.2}]
    print_table(run, None)
    out = capsys.readouterr().out
    assert f"20.0%   {ODD_AS_SHOWN}" in out and MEAN.feature in out and "\x1b" not in out
    assert ["Actual", "basic", "gold", "Recall"] in [line.split() for line in out.splitlines()]


def test_a_narrow_terminal_loses_no_count(client, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    run = run_of(client, "kinds", Constant())
    print_table(run, None)
    out = capsys.readouterr().out
    assert "#1 [/i] <b>kind</b> 0" in out and "What mattered" not in out
    others = map(str, run.evaluation.verdict.diagnosis.confusion.counts[-1])
    assert out.splitlines()[-1].split() == ["#10", "52", "others", *others, "0.0%"]


def test_the_terminal_sums_up_residuals(client, capsys):
    print_table(run_of(client, "amounts", Constant()), None)
    bands = capsys.readouterr().out.partition("Median")[2].splitlines()[2:]
    quantiles = np.array([line.split()[-3:] for line in bands], float)
    assert quantiles.mean(0) == pytest.approx([-385, 0, 385], abs=50)


@pytest.mark.parametrize("letter", ["x", "😀", "\x00", '"', "<"])
def test_long_names_and_facts_never_cost_the_entry(client, desk, letter):
    names = [f"{n}{letter * 5000}" for n in range(40)]
    influences = tuple(Influence(name, name, name, 0.02) for name in names)
    facts = {"trees": 7, "blend": letter * 20_000, "note": letter * 240}
    entry = submit_run(client, run_of(client, desk.name, Telling(influences, facts), "long"))
    assert [fold["trees"] for fold in entry.details["folds"]] == [7] * 5
    assert all(one[0]["name"][0] == "0" for one in entry.details["explanation"].values())


@pytest.mark.parametrize(
    "told",
    [
        "words",
        [1],
        {},
        {"features": {"a": 0.5}},
        {"features": [{"name": "a", "share": 7}]},
        {"features": [{"name": "a", "share": "0.5"}]},
        {"features": [{"name": None, "share": 1}]},
        {"tables": [{"name": "a", "share": 1}], "method": "SHAP"},
    ],
)
def test_another_shape_is_shown_as_plain_details(desk, told):
    entry = desk.report(model="shape", metric="accuracy", value=0.5, explanation=told).json()
    markup = httpx.get(entry["url"]).raise_for_status().text
    assert "What mattered" not in markup and "explanation" in markup


def test_only_standing_predictions_have_a_diagnosis(site, desk):
    scored = desk.submit(desk.predictions(6), model="anyone").json()
    address = f"{site.url}/api/v1/entries/{scored['id']}"
    matrix = httpx.get(f"{address}/diagnosis").json()["confusion"]
    assert (np.sum(matrix["counts"]), np.trace(matrix["counts"])) == (60, 54)
    markup = httpx.get(scored["url"]).text
    assert "Confusion matrix" in markup and "What mattered" not in markup
    assert "confusion" not in desk.get("/scores").text
    httpx.delete(address, headers=bearer(site.token)).raise_for_status()
    refusal(httpx.get(f"{address}/diagnosis"), 404)

    told = {"tables": [{"name": "orders", "share": 0}]}
    reported = desk.report(model="word", metric="accuracy", value=0.5, explanation=told).json()
    refusal(httpx.get(f"{site.url}/api/v1/entries/{reported['id']}/diagnosis"), 404)
    markup = httpx.get(reported["url"]).text
    assert "What mattered" in markup and "Confusion matrix" not in markup


@pytest.mark.parametrize(("width", "scheme"), LOOKS)
def test_the_page_shows_it_all_as_text(client, desk, page, width, scheme):
    dress(page, width, scheme)
    learner = Telling((MEAN, ODD, replace(MEAN, feature="w" * 900, share=0.1)))
    page.goto(submit_run(client, run_of(client, "kinds", learner)).url)
    features = page.get_by_role("table", name="Features").locator("tbody tr")
    expect(features.nth(1)).to_have_text(f"{ODD_AS_SHOWN} 20.0%")
    assert features.nth(1).locator("rect").get_attribute("width") == "40.0%"
    names = page.get_by_role("region", name="Confusion matrix").get_by_role("rowheader")
    expect(names.first).to_have_text("#1 [/i] <b>kind</b> 0")
    expect(names.last).to_have_text("#10 52 others")
    assert "explanation" not in page.locator("main").inner_text()
    assert_usable(page)
    page.goto(submit_run(client, run_of(client, "amounts", learner)).url)
    expect(page.get_by_role("img", name="Residuals").locator(".shade-5")).to_be_visible()
    assert_usable(page)
    page.goto(desk.submit(desk.predictions(20), model="shaded").json()["url"])
    expect(page.locator(".right.heat-4").first).to_be_visible()
    assert_usable(page)
