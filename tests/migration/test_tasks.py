import io
import json
import random

import httpx
import polars as pl
import pytest

from tests.stack import CORPUS, needs_corpus, shop_dump


def task_of(site, dataset, name):
    return site.api(f"datasets/{dataset}/tasks/{name}").json()


def test_tasks_are_added_redefined_kept_and_removed(site):
    site.add("tasked", shop_dump())
    assert "Give --target" in site.refusal("task", "add", "tasked", "x")
    site.run("task", "add", "tasked", "--target", "orders.amount", "--exclude", "customers.spend")
    site.run("task", "add", "tasked", "apart", "--group", "customer_id")
    apart = task_of(site, "tasked", "apart")
    assert (apart["split"], apart["hidden"]) == (
        "grouped",
        task_of(site, "tasked", "main")["hidden"],
    )
    folds = pl.read_csv(io.BytesIO(site.api("boards/tasked.apart/folds.csv").content))
    assert folds.group_by((pl.col("id") - 1) // 3).agg(pl.n_unique("fold"))["fold"].max() == 1
    assert site.api("datasets/tasked").json()["facts"]["target_column"] == "amount"

    site.run("task", "add", "tasked", "apart", "--time", "placed")
    assert task_of(site, "tasked", "apart")["tested_folds"] == [4]
    assert site.api(f"boards/tasked.apart?version={apart['version']}").json() == apart

    site.add("tasked", shop_dump(70))
    assert (
        "210 labelled rows, temporal split by placed" in site.run("task", "list", "tasked").stdout
    )
    site.run("task", "remove", "tasked", "apart")
    assert site.api("datasets/tasked").json()["tasks"] == ["main"]
    assert site.api("boards/tasked.apart/scores").is_success


def test_time_gives_a_second_task(site):
    site.add("timed", shop_dump(), "--target", "orders.amount", "--time", "placed")
    assert site.api("datasets/timed").json()["tasks"] == ["main", "temporal"]
    temporal = task_of(site, "timed", "temporal")
    assert temporal["times"] == {"orders": "placed"}
    assert "Five slices by" in httpx.get(f"{site.url}/dataset/timed").text
    trained = site.run("train", "timed", "--task", "temporal", "--model", "constant", "--json")
    assert json.loads(trained.stdout)["metrics"] == pytest.approx(temporal["baseline"]["metrics"])


def test_a_closed_leak_stays_closed(site):
    def hidden(name):
        return [place["column"] for place in task_of(site, "closed", name)["hidden"]]

    options = ("--target", "orders.amount", "--time", "placed")
    site.add("closed", shop_dump(), *options)
    site.run("task", "add", "closed", "--exclude", "customers.spend")
    assert hidden("main") == hidden("temporal") == ["spend"]
    site.run("task", "add", "closed", "temporal", "--exclude", "customers.tier")
    assert task_of(site, "closed", "temporal")["split"] == "temporal"
    assert "Still hidden" in site.add("closed", shop_dump(70), *options).stdout
    assert (hidden("main"), sorted(hidden("temporal"))) == (["spend"], ["spend", "tier"])


def test_a_copy_of_the_target_in_the_primary_key_stays_out_of_the_folds(site):
    rows = ",".join(f"({n}, '{'ab'[n % 3 == 0]}', '{'ab'[n % 3 == 0]}')" for n in range(90))
    table = "CREATE TABLE k (id int, tag char(1), y char(1), PRIMARY KEY (id, tag));"
    site.add("keyed", f"{table} INSERT INTO k VALUES {rows};", "--target", "k.y")
    assert task_of(site, "keyed", "main")["key"] == ["id"]


def test_a_copy_of_the_target_is_hidden_and_the_page_says_so(site):
    copy = "CREATE TABLE cards (customer int REFERENCES customers (id), level text)"
    site.add(
        "leaky",
        f"{shop_dump()}{copy} SELECT id AS customer, tier AS level FROM customers;",
        "--target",
        "customers.tier",
    )
    assert {"table": "cards", "column": "level"} in task_of(site, "leaky", "main")["hidden"]
    assert "hidden by default" in httpx.get(f"{site.url}/dataset/leaky/task/main").text


def test_a_second_installation_has_the_same_folds_from_rows_in_another_order(site, new_site):
    rows = [
        f"('{'aBč'[n % 3]}{n % 40}', {n % 7}.5, '2020-01-{n % 28 + 1}', '{'xyyz'[n % 4]}')"
        for n in range(90)
    ]
    seen = []
    with new_site.up("--no-starter", "--no-learner"):
        for each in (site, new_site):
            random.Random(len(seen)).shuffle(rows)
            sql = "CREATE TABLE t (a text, b float, d date, y text);"
            sql += f"INSERT INTO t VALUES {','.join(rows)};"
            each.add("twin", sql, "--target", "t.y", "--time", "d")
            boards = ("boards/twin.main", "boards/twin.temporal")
            seen.append(
                [each.api(board + end).text for board in boards for end in ("", "/folds.csv")]
            )
    assert seen[0] == seen[1]


@needs_corpus
def test_dates_that_mean_nothing_make_no_task_and_date_no_table(new_site):
    with new_site.up("--no-starter", "--no-learner") as site:
        printed = site.run(
            "migrate", "NBA", "sakila", "classicmodels", "employee", "--dumps", CORPUS / "dumps"
        ).stdout
        assert "temporal (Date has only 5 distinct values)" in printed
        assert task_of(site, "classicmodels", "temporal")["times"]["orders"] == "orderDate"
        assert task_of(site, "employee", "temporal")["times"]["employees"] == "hire_date"
        times = task_of(site, "sakila", "temporal")["times"]
    assert times == {"payment": "payment_date", "rental": "rental_date"}
