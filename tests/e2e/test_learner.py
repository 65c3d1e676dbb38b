"""`relarium train` against a real site."""

import json
import random

import polars as pl
import pytest

from relarium.client import Client, UnreachableError
from relarium.sql.connect import quote
from relarium.stack.ports import LOOPBACK, free_port
from relarium_learner.commands.train import train
from tests.learner.chance import beats
from tests.learner.shops import shop_sql, sqlite_file
from tests.odd import ODD_DUMP, ODD_TABLE
from tests.stack import CORPUS, needs_corpus, shop_dump

CPU = {"CUDA_VISIBLE_DEVICES": ""}


def test_the_servers_score_equals_the_learners(site, tmp_path):
    site.add(
        "learner_shop", shop_dump(), "--target", "customers.tier", "--exclude", "customers.spend"
    )
    out, token = tmp_path / "predictions.csv", {"RELARIUM_TOKEN": site.token}
    done = site.run(
        "train", "learner_shop", "--steps", 20, "--submit", "--json", "--out", out, env=token
    )
    result = json.loads(done.stdout)
    (entry,) = site.api("datasets/learner_shop/tasks/main/scores").json()["entries"]
    assert (entry["model"], entry["provenance"]) == ("auto", "scored")
    assert entry["url"] == result["entry"]["url"]
    assert (entry["metrics"], entry["intervals"]) == (result["metrics"], result["intervals"])
    assert result["metrics"]["accuracy"] > 0.9
    assert pl.read_csv(out).columns == ["id", "prediction", "p_basic", "p_gold"]
    assert "Fold 4" in done.stderr


def test_the_options_reach_the_model_and_the_board(site, tmp_path):
    site.add("learner_options", shop_sql(), "--target", "customers.tier")
    schema = tmp_path / "schema.json"
    site.run("schema", "learner_options", "--out", schema)
    assert "exists" in site.refusal("schema", "learner_options", "--out", schema)
    options = "--model sage --channels 8 --sampling hgt --fan-out 4,2 --link orders.customer=3,0"
    done = site.run(
        *f"train learner_options {options} --pretrain 1 --steps 1 --submit".split(),
        f"--schema={schema}",
        env={"RELARIUM_TOKEN": site.token},
    )
    (entry,) = site.api("datasets/learner_options/tasks/main/scores").json()["entries"]
    entry = site.api(f"entries/{entry['id']}").json()
    assert len(entry["settings"].pop("schema_sha256")) == 64
    assert entry["settings"] == {
        **{"budget": None, "steps": 1, "channels": 8, "sampling": "hgt", "loading": "memory"},
        **{"pretrain": 1, "fan_out": [4, 2], "links": {"orders.customer": [3, 0]}},
    }
    assert "pretraining steps 1, networks 1, fan out (4, 2)" in done.stderr
    assert "Hidden: accounts.plan" in done.stderr
    assert "95% interval" in done.stdout


def test_from_a_file_to_a_graph_a_model_and_predictions(new_site, tmp_path):
    db = sqlite_file(tmp_path / "shop.sqlite", shop_sql())
    graph, model, out = tmp_path / "graph", tmp_path / "model", tmp_path / "out.csv"
    new_site.run("train", "--db", db, "--target", "customers.tier", "--write-graph", graph)
    new_site.run("train", "--graph", graph, "--steps", 2, "--fold", 0, "--save", model)
    assert "10 predictions" in new_site.run("predict", model, "--db", db, "--out", out).stdout
    assert pl.read_csv(out).columns == ["id", "prediction", "p_basic", "p_gold"]
    assert "overwrite" in new_site.refusal("predict", model, "--db", db, "--out", db)


def test_the_score_is_shown_even_if_submitting_fails(site, monkeypatch, capsys):
    def submit(*_, **__):
        raise UnreachableError("The site went down.")

    monkeypatch.setattr(Client, "submit", submit)
    monkeypatch.delenv("RELARIUM_SQL_URL", raising=False)
    monkeypatch.setenv("RELARIUM_URL", site.url)
    monkeypatch.setenv("RELARIUM_TOKEN", site.token)
    with pytest.raises(UnreachableError):
        train("shop", model="constant", submit=True)
    assert "Accuracy" in capsys.readouterr().out


def test_a_model_that_had_no_time_to_train_is_not_submitted(site):
    token = {"RELARIUM_TOKEN": site.token}
    done = site.run("train", "shop", "--budget", 1, "--submit", check=False, env=token)
    assert done.returncode == 1
    assert "Nothing was submitted" in done.stderr.splitlines()[-1]
    assert site.api("datasets/shop/tasks/main/scores").json()["entries"] == []


def test_every_sql_type_and_odd_name_can_be_an_input(site):
    rows = ",".join(
        f"({n}, {n % 3 + 1}, x'0{n % 2}', '2020-01-0{n % 4}', {n}.5)" for n in range(20)
    )
    dump = f"""{ODD_DUMP}
        CREATE TABLE `Order Details` (
          n int, type int, `a.b` binary(1), fold date, y double, PRIMARY KEY (n, `a.b`, fold),
          FOREIGN KEY (type) REFERENCES {quote(ODD_TABLE)} (`a.b`)
        );
        INSERT INTO `Order Details` VALUES {rows};"""
    site.add("learner_odd", dump, "--target", "Order Details.y")
    done = site.run("train", "learner_odd", "--steps", 2, "--fold", 0, "--json")
    assert json.loads(done.stdout)["scored_rows"] == 4


@pytest.mark.parametrize(
    ("arguments", "env", "said"),
    [
        (["shoe"], {}, "'shop'"),
        (["shop", "--task", "other"], {}, "other"),
        (["shop", "--model", "dbfromer"], {}, "'dbformer'"),
        (["shop", "--submit"], {}, "relarium token create"),
        (["shop", "--submit"], {"RELARIUM_TOKEN": "wrong"}, "token"),
        (["shop", "--submit", "--fold", "1"], {}, "--fold"),
        (["shop", "--out", "absent/predictions.csv"], {}, "no folder"),
        ([], {}, "DATASET"),
        (["shop", "--target", "customers.tier"], {}, "goes with --db"),
        (["shop", "--fan-out", "8;4"], {}, "32,16,8"),
        (["shop", "--link", "orders.customer_id=4"], {}, "needs --fan-out"),
        (["shop", "--schema", "absent.json"], {}, "absent.json"),
        (["shop"], {"RELARIUM_URL": "http://{closed}"}, "Cannot reach"),
        (["shop"], {"RELARIUM_SQL_URL": "mysql://guest:x@{closed}"}, "Cannot connect"),
    ],
)
def test_a_mistake_is_one_line_before_torch_loads(site, tmp_path, arguments, env, said):
    (tmp_path / "torch.py").write_text("raise AssertionError('torch was imported')")
    env = {name: value.format(closed=f"{LOOPBACK}:{free_port()}") for name, value in env.items()}
    assert said in site.refusal("train", *arguments, env=env | {"PYTHONPATH": str(tmp_path)})


class Labels:
    """Rewrites a published task's labels in MariaDB. The site's folds stay as they were."""

    def __init__(self, site, dataset):
        self.site, self.dataset = site, dataset
        task = site.api(f"datasets/{dataset}/tasks/main").json()
        self.keys, self.column = task["key"], quote(task["target"]["column"])
        self.table = quote(dataset, task["target"]["table"])
        self.folds = pl.read_csv(site.api(f"datasets/{dataset}/tasks/main/folds.csv").content)
        rows = site.guest_sql(f"SELECT {', '.join(self.keys)}, {self.column} FROM {self.table}")
        stored = pl.DataFrame(rows, schema=[*self.keys, "y"], orient="row")
        self.rows = (
            stored.cast({pl.Decimal: pl.Float64}).join(self.folds, on=self.keys).sort(self.keys)
        )

    def write(self, rows):
        where = " AND ".join(f"{key} = %s" for key in self.keys)
        for row in rows["y", *self.keys].iter_rows():
            self.site.admin_sql(f"UPDATE {self.table} SET {self.column} = %s WHERE {where}", *row)

    def train(self, out, *options):
        done = self.site.run("train", self.dataset, "--json", "--out", out, *options, env=CPU)
        return out.read_bytes(), json.loads(done.stdout)["metrics"]


@pytest.fixture(
    scope="module", params=["generated", pytest.param("classicmodels", marks=needs_corpus)]
)
def labels(site, request):
    name = f"leak_{request.param}"
    if request.param == "generated":
        site.add(name, shop_dump(150), "--target", "customers.tier")
    else:
        dump = CORPUS / "dumps" / "classicmodels.sql.gz"
        site.run("add", dump, "--name", name, "--target", "payments.amount")
    return Labels(site, name)


def test_changing_a_folds_labels_leaves_its_predictions_identical(labels, tmp_path):
    options = [tmp_path / "out.csv", "--seed", 1, "--steps", 30, "--fold", 3]
    labels.write(labels.rows)
    before, score_before = labels.train(*options)
    tested = labels.rows.filter(pl.col("fold") == 3)
    labels.write(tested.with_columns(y=pl.col("y").max()))
    after, score_after = labels.train(*options)
    assert before == after
    assert score_before != score_after
    assert len(pl.read_csv(before)) == len(tested)
    assert pl.read_csv(before)["prediction"].n_unique() > 1


def test_shuffled_labels_do_not_beat_the_constant(labels, tmp_path):
    values = labels.rows["y"].to_list()
    random.Random(0).shuffle(values)
    shuffled = labels.rows.with_columns(y=pl.Series(values))
    labels.write(shuffled)
    model, _ = labels.train(tmp_path / "out.csv", "--steps", 30)
    constant, _ = labels.train(tmp_path / "out.csv", "--model", "constant")
    assert not beats(model, constant, shuffled.drop("fold"))
