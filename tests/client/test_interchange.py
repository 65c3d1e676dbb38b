"""RelBench and mlcroissant read what we write."""

import socket

import httpx
import numpy as np
import pytest

from relarium.errors import RelariumError
from relarium.local.relbench import export, submission
from tests.odd import ODD_TABLE


@pytest.fixture(autouse=True)
def only_the_site(site, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("CROISSANT_CACHE", str(tmp_path_factory.mktemp("croissant")))
    resolve, strangers = socket.getaddrinfo, []

    def guarded(host, port, *rest, **named):
        if host != "127.0.0.1" or port not in (site.port, site.sql_port):
            strangers.append((host, port))
            raise OSError("not the site")
        return resolve(host, port, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert strangers == []


def exported(client, dataset, task, folder):
    import relbench

    copy = client.copy(dataset)
    export(copy, task and copy.task(task), folder)
    return relbench.load_dataset(folder)


def test_relbench_follows_every_kind_of_key(client, awkward, tmp_path):
    tables = exported(client, awkward, "main", tmp_path / "out").get_db().table_dict
    rows, hub = tables["Příliš_rows"], "Příliš_rows_to_crowd"
    assert rows.fkey_col_to_pkey_table == {"^x$_fold": "___up", "team": hub}
    assert set(rows.df.columns) == {"row", "*", "^x$_fold", "team", "span"}
    source = client.split(awkward).tables["Příliš rows"].rows()
    sizes = [10 * (1 + (letter == "q")) + number for _, letter, number, *_ in source]
    assert list(tables["___up"].df["size"][rows.df["^x$_fold"]]) == sizes
    crowd = tables["crowd"].df
    ages = [sorted(crowd["age"][crowd[hub] == team]) for team in rows.df["team"]]
    assert ages == [{1: [30, 31], 2: [40], 3: []}[team] for *_, team, _ in source]


@pytest.mark.parametrize(
    ("name", "task", "metric", "best"),
    [
        (None, "main", "auroc", 1),
        ("awkward", "main", "accuracy", 1),
        ("loans", "temporal", "mae", 0),
    ],
)
def test_relbench_outputs_find_their_keys(request, client, tmp_path, name, task, metric, best):
    dataset = request.getfixturevalue(name) if name else "shop"
    opened, outputs = exported(client, dataset, task, out := tmp_path / "out"), {}
    for fold in opened.get_task_names():
        loaded = opened.load_task(fold)
        parts = [loaded.get_table(part).df for part in ("train", "val", "test")]
        entities = [entity for part in parts for entity in part["entity"]]
        assert len(entities) == len(set(entities)) == client.task(dataset, task).labelled_rows
        assert "label" not in parts[-1]
        truth = loaded.get_table("test", mask_input_cols=False).df["label"].to_numpy()
        outputs[fold] = np.eye(3)[truth] if name == "awkward" else truth
    assert client.score(dataset, submission(out, outputs), task=task).metrics[metric] == best
    with pytest.raises(RelariumError, match="has the shape"):
        submission(out, {fold: output[1:] for fold, output in outputs.items()})


def test_relbench_gets_the_times_and_no_later_date(client, loans, tmp_path):
    task = exported(client, loans, "temporal", tmp_path / "out").load_task("fold-4")
    tables = task.get_db().table_dict
    rows, notes = tables["loans"].df, tables["notes"].df
    assert list(rows["row_time"]) == sorted(rows["made"])
    assert list(notes["row_time"]) == list(rows["made"][notes["loan"]])
    assert rows["repaid"].isna().all()
    assert (len(rows), len(tables["banks"])) == (25, 1)
    train, val, test = (task.get_table(part).df["row_time"] for part in ("train", "val", "test"))
    assert train.max() < val.min() <= val.max() < test.min()


def test_relbench_opens_a_database_without_a_task(client, tmp_path):
    opened = exported(client, "shop", None, tmp_path / "out")
    assert opened.get_task_names() == []
    assert "tier" in opened.get_db().table_dict["customers"].df


def test_mlcroissant_validates_and_loads_every_table(site, client, awkward):
    import mlcroissant

    dataset = mlcroissant.Dataset(site.api(f"datasets/{awkward}/croissant.json").json())
    assert not dataset.metadata.issues.errors
    records = {
        part.name: [list(record.values()) for record in dataset.records(part.uuid)]
        for part in dataset.metadata.record_sets
    }
    assert {t: len(rows) for t, rows in records.items()} == {
        table.name: table.rows for table in client.schema(awkward).tables
    }
    assert "žluťoučký".encode() in records[ODD_TABLE][0]
    assert records["../up"][0] == [b"p", 0, 10]
    assert httpx.get(f"{site.url}/api/v1/datasets/absent/croissant.json").status_code == 404
