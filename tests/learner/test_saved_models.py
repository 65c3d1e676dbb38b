"""`--save`, and `predict`."""

import json
import re
import shutil
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relarium_learner as rl
from relarium.errors import RelariumError
from relarium_learner.learner import Allowance
from relarium_learner.manifest import FORMAT
from relarium_learner.models import INSTANCES, prepare
from relarium_learner.problem import EVERY_LABEL
from relarium_learner.sources import Origin, open_source
from tests.learner.shops import shop_sql, sqlite_file
from tests.stack import ROOT

TIER = {"target": "customers.tier"}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The folder in which the manual's example ran, and its variables."""
    folder, variables = tmp_path_factory.mktemp("example"), {}
    sqlite_file(folder / "shop.sqlite", shop_sql())
    code = re.search(r"```python\n(.*?)```", (ROOT / "docs/own-data.md").read_text(), re.S)[1]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(code, variables)
    return folder, variables


@pytest.fixture
def predict(example, tmp_path):
    def after(change, **options):
        db = sqlite_file(tmp_path / f"{time.monotonic_ns()}.sqlite", shop_sql(), change)
        return rl.predict(example[0] / "model", db=db, **options)

    return after


def test_the_manuals_example_predicts_the_unlabelled_rows(example):
    folder, variables = example
    predictions = variables["predictions"]
    assert variables["run"].metrics["accuracy"] > 0.9
    assert predictions.columns == ["id", "prediction", "p_basic", "p_gold"]
    assert predictions["id"].to_list() == list(range(90, 100))
    source = open_source(Origin(db=str(folder / "shop.sqlite"), **TIER), print)
    orders = source.read(source.schema.table("orders"), ["customer", "amount"])
    rich = set(orders.filter(orders["amount"] > 50)["customer"])
    assert predictions["prediction"].to_list() == [
        "gold" if customer in rich else "basic" for customer in range(90, 100)
    ]
    files = {file.name for file in (folder / "model").iterdir()}
    assert files == {"model.json", "weights.safetensors"}


def test_importing_the_package_loads_no_library():
    script = "import sys, relarium_learner; print({'torch', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("model", [name for name in INSTANCES if name[-4:] not in ("text", "full")])
def test_a_loaded_model_predicts_as_the_trained_one(tmp_path, model):
    hint = "UPDATE customers SET city = tier WHERE id % 4 > 0"
    db, folder = sqlite_file(tmp_path / "shop.sqlite", shop_sql(), hint), tmp_path / "model"
    run = rl.train(db=db, **TIER, model=model, steps=10, fold=0, save=folder)
    assert all(run.trained.card.fitted.has_weights)
    problem, learner = prepare(model, open_source(Origin(db=db, **TIER), print), rl.Options())
    rows = problem.targets["id"].arg_sort().to_numpy().astype(np.int64)
    _, ensemble = learner.train(problem.split(EVERY_LABEL), Allowance(steps=10))
    expected = ensemble.predict(learner.feed, rows, np.random.default_rng(0))
    found = rl.predict(folder, db=db, all_rows=True)["p_basic", "p_gold"].to_numpy()
    assert np.allclose(found, expected, atol=1e-6)


def test_which_rows_are_predicted(predict):
    new = predict("INSERT INTO customers VALUES (500, 'Never seen', '2030-01-01', 'basic')")
    assert new["id"].to_list() == [*range(90, 100), 500]
    assert new["p_gold"].is_finite().all()
    assert predict("DELETE FROM customers WHERE tier IS NULL").shape == (0, 4)
    assert predict("DELETE FROM orders; DELETE FROM customers").shape == (0, 4)
    assert len(predict("DELETE FROM orders")) == 10
    every = predict("", all_rows=True)
    assert len(every) == 100
    assert_frame_equal(every, predict("UPDATE customers SET tier = NULL"))
    unneeded = "ALTER TABLE customers DROP tier; ALTER TABLE accounts DROP plan"
    assert_frame_equal(every, predict(f"{unneeded}; ALTER TABLE orders ADD note"))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("DROP TABLE orders; ALTER TABLE customers DROP city", "customers.city, the table orders"),
        ("ALTER TABLE orders RENAME amount TO Amount", r"orders.amount \(but has Amount\)"),
        ("UPDATE orders SET amount = 'many' WHERE id = 3", "orders.amount held float.*'many'"),
        ("UPDATE orders SET customer = 1.5 WHERE id = 3", "orders.customer held integer.*'1.5'"),
    ],
)
def test_a_mismatch_is_named(predict, change, said):
    with pytest.raises(RelariumError, match=said):
        predict(change)


def test_a_temporal_model_sees_no_later_row(tmp_path):
    db, model = sqlite_file(tmp_path / "shop.sqlite", shop_sql()), tmp_path / "model"
    rl.train(db=db, **TIER, time="joined", steps=25, save=model)
    before = rl.predict(model, db=db)
    sqlite_file(db, "INSERT INTO orders SELECT 1000 + id, id, 999, '2025-01-01' FROM customers")
    assert_frame_equal(before, rl.predict(model, db=db), abs_tol=1e-5)
    sqlite_file(db, "UPDATE orders SET placed = '2024-01-01' WHERE id >= 1000")
    assert (before["p_gold"] - rl.predict(model, db=db)["p_gold"]).abs().max() > 0.01


@pytest.fixture
def edited(example, tmp_path):
    def with_fields(**fields):
        folder = shutil.copytree(example[0] / "model", tmp_path / "model")
        card = json.loads((folder / "model.json").read_text())
        (folder / "model.json").write_text(json.dumps(card | fields))
        return folder, example[0] / "shop.sqlite"

    return with_fields


def test_a_file_alone_imports_no_code(example, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from relarium_learner.blueprint.instances import dbformer")
    monkeypatch.syspath_prepend(tmp_path)
    folder, db = tmp_path / "model", example[0] / "shop.sqlite"
    rl.train(db=db, **TIER, model="dbformer", steps=40, fold=0, save=folder)
    before, card = rl.predict(folder, db=db), json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(card | {"model": "mine:dbformer"}))
    with pytest.raises(RelariumError, match="--model"):
        rl.predict(folder, db=db)
    assert "mine" not in sys.modules
    assert_frame_equal(rl.predict(folder, db=db, model="mine:dbformer"), before)
    with pytest.raises(RelariumError, match="do not fit"):
        rl.predict(folder, db=db, model="sage")


def test_a_blend_is_made_of_known_parts_alone(example, edited):
    fitted = json.loads((example[0] / "model/model.json").read_text())["fitted"]
    folder, db = edited(fitted=fitted | {"blend": {"kind": "pathlib:Path", "fields": {}}})
    with pytest.raises(RelariumError, match="is damaged"):
        rl.predict(folder, db=db)


@pytest.mark.parametrize(
    ("fields", "said"),
    [({"format": 2, "task": None}, "Upgrade"), ({"seed": "x"}, "damaged at seed")],
)
def test_a_newer_or_damaged_card_is_refused(edited, fields, said):
    folder, db = edited(**fields)
    with pytest.raises(RelariumError, match=said):
        rl.predict(folder, db=db)


def test_cut_weights_are_refused(edited):
    folder, db = edited()
    (folder / "weights.safetensors").write_bytes(b"\0" * 20)
    with pytest.raises(RelariumError, match="absent or damaged"):
        rl.predict(folder, db=db)


def test_a_saved_model_is_never_overwritten(example):
    said = []
    with pytest.raises(RelariumError, match="not empty"):
        rl.train(
            db=example[0] / "shop.sqlite", **TIER, save=example[0] / "model", report=said.append
        )
    assert said == []


@pytest.mark.parametrize(
    "stored", sorted((ROOT / "tests/stored").glob("model-*")), ids=lambda p: p.name
)
def test_the_model_of_each_format_predicts_as_when_it_was_saved(example, stored):
    found = rl.predict(stored, db=example[0] / "shop.sqlite")
    assert_frame_equal(found, pl.read_csv(stored / "expected.csv"), abs_tol=1e-4)


def test_the_current_format_has_a_stored_model():
    assert list((ROOT / "tests/stored").glob(f"model-{FORMAT}-*"))
