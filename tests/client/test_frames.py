import subprocess
import sys
from datetime import date

import httpx
import pandas as pd
import polars as pl
import pytest

from relarium.errors import RelariumError
from tests.odd import ODD_TABLE


def test_tables_come_in_each_library(client, awkward):
    tables = client.tables(awkward)
    assert tuple(tables) == client.schema(awkward).table_names
    assert tables[ODD_TABLE]["příliš"].to_list() == ["žluťoučký", "", None]
    assert client.table(awkward, ODD_TABLE, frames="arrow")["raw"][0].as_py() == b"\0\xff'"
    frame = client.tables(awkward, frames="pandas")[ODD_TABLE]
    assert list(frame.columns) == tables[ODD_TABLE].columns
    assert frame["^x$"][1] == -0.5


def test_the_plain_install_is_enough_and_names_what_more_is_needed(site, tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "torch", "sqlalchemy", "yaml", "sklearn"]))
import polars as pl, relarium, relarium.local.relbench
client = relarium.Client({site.url!r}, cache={str(tmp_path)!r})
rows = pl.concat(split.test for split in client.splits("shop"))
print(client.score("shop", rows.with_columns(prediction=pl.lit("gold"))).scored_rows)
client.tables("shop", frames="pandas")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "60\n", done.stderr
    assert done.stderr.endswith("pip install pandas pyarrow\n")


def test_a_split_holds_the_labels_of_the_other_folds_alone(site, client):
    folds = dict(pl.read_csv(client.folds(client.task("shop"))).rows())
    tiers = dict(site.guest_sql("SELECT id, tier FROM shop.customers"))
    split = client.split("shop", fold=2)
    assert dict(split.train["id", "tier"].rows()) == {k: tiers[k] for k in tiers if folds[k] != 2}
    assert list(split.train_folds) == [folds[key] for key in split.train["id"]]
    assert set(split.test["id"]) == {key for key in folds if folds[key] == 2}
    assert split.test.columns == split.tables["customers"].columns == ["id", "city"]


def test_neither_a_key_on_the_target_nor_the_stored_order_tells_a_label(client, awkward):
    split = client.split(awkward)
    rows = split.tables["Příliš rows"]
    assert "kinds" not in split.tables
    assert rows.columns == ["*", "^x$", "fold", "team", "span"]
    assert rows["*"].to_list() == [*range(30), 99]
    assert (len(split.train), len(split.test)) == (24, 6)


def test_a_temporal_split_shows_no_future(client, loans):
    split = client.split(loans, "temporal")
    assert split.train["made"].max() < split.test["made"].min()
    assert split.test["repaid"].null_count() == len(split.test) == 5
    past = split.as_of(date(2024, 1, 10))
    assert {table: len(rows) for table, rows in past.items()} == {
        "banks": 1,
        "loans": 10,
        "notes": 10,
    }
    assert past["loans"]["repaid"].null_count() == 3
    assert split.tables["loans"]["repaid"].null_count() == 0
    assert set(past["notes"]["loan"]) == set(past["loans"]["id"])


@pytest.mark.parametrize("name", ["awkward", "loans"])
def test_local_scores_are_the_servers(request, client, name):
    dataset, parts = request.getfixturevalue(name), []
    for split in client.splits(dataset, frames="pandas"):
        guesses = split.train[split.target].to_numpy()[::-4][: len(split.test)]
        parts.append(split.test[split.key].assign(prediction=guesses))
    predictions = pd.concat(parts)
    local, entry = (
        client.score(dataset, predictions),
        client.submit(dataset, predictions, model="m"),
    )
    assert (local.metrics, local.intervals) == (entry.metrics, entry.intervals)
    with pytest.raises(RelariumError, match="1 tested key is missing"):
        client.score(dataset, predictions[1:])


def test_what_is_cached_serves_offline(client, monkeypatch):
    online = client.split("shop")

    def refuse(*_):
        raise httpx.ConnectError("no network")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", refuse)
    with pytest.warns(UserWarning, match="cached copy"):
        assert client.split("shop").train.equals(online.train)
    with pytest.raises(RelariumError, match="Cannot reach"):
        client.tables("never seen")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.table("shop", "order"), "Did you mean 'orders'"),
        (lambda c: c.tables("shop", frames="panda"), "Did you mean 'pandas'"),
        (lambda c: c.split("shop", "mian"), "Did you mean 'main'"),
        (lambda c: c.split("shop", fold=5), "does not test fold 5"),
        (lambda c: c.split("shop").as_of(2020), "not temporal"),
    ],
)
def test_a_mistake_names_its_remedy(client, call, cause):
    with pytest.raises(RelariumError, match=cause):
        call(client)


def test_the_command_writes_files_inside_its_folder(site, client, awkward, tmp_path):
    out = tmp_path / "deep" / "out"
    assert site.run("download", awkward, "--out", out).stdout == f"{out}\n"
    assert list(out.parent.iterdir()) == [out]
    assert len(list(out.glob("*.parquet"))) == len(client.schema(awkward).tables)
    site.run("download", "shop", "--out", out, "--sql", "--sqlite")
    assert (out / "shop.sqlite").read_bytes().startswith(b"SQLite")
    assert (out / "shop.sql.gz").read_bytes() == site.api("datasets/shop/files/shop.sql.gz").content
    assert "is not empty" in site.refusal("download", "shop", "--task", "main", "--out", out)
    for choice in ("--sql", "--relbench"):
        assert "is a file" in site.refusal("download", "shop", choice, "--out", out / "shop.sqlite")


def test_the_command_writes_a_tasks_masked_files(site, client, awkward, tmp_path):
    site.run("download", awkward, "--task", "main", "--out", out := tmp_path / "out")
    split = client.split(awkward, fold=3)
    assert pl.read_parquet(out / "train-3.parquet").rows() == split.train.rows()
    assert pl.read_parquet(out / "test-3.parquet").rows() == split.test.rows()
    assert "kind" not in pl.read_parquet(out / "tables" / "Příliš_rows.parquet").columns
