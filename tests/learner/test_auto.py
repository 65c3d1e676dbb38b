"""The models on features. Their leak tests are those of every model, in test_training.py."""

import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import typer
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import relarium_learner as rl
from relarium.errors import RelariumError
from relarium_learner.commands.features import features
from relarium_learner.learner import Allowance
from relarium_learner.models import ON_FEATURES, prepare, prepare_learner
from relarium_learner.options import Loading
from relarium_learner.problem import EVERY_LABEL
from relarium_learner.propositional import feature_learner, networks, roster
from relarium_learner.propositional.families import FAMILIES, Member
from relarium_learner.sampling.reach import Reach
from relarium_learner.sources import Origin, open_source
from tests.learner.databases import cited, generated, planted, refers, shop, table
from tests.learner.shops import shop_sql, sqlite_file
from tests.learner.test_training import predictions, run

RELATIONAL = [name for name in ON_FEATURES if name != "gbdt"]
TIER = {"target": "customers.tier"}


def test_every_family_is_a_model():
    assert set(FAMILIES) == set(ON_FEATURES)


@pytest.mark.parametrize("model", ON_FEATURES)
def test_a_signal_two_hops_away_is_learned_and_named(model):
    evaluation = run(planted("regression", 600), model, steps=100)
    if model == "gbdt":
        assert evaluation.verdict.metrics["r2"] < 0.05
        return
    assert evaluation.verdict.metrics["r2"] > 0.9
    told = evaluation.explanation
    assert told.features[0].name == "mean of customers → orders → products.price"
    assert (told.paths[0].name, told.tables[0].name) == (
        "customers → orders → products",
        "products",
    )


@pytest.mark.parametrize("model", RELATIONAL)
def test_a_signal_in_the_past_is_learned(model):
    assert run(shop(), model, steps=100, folds=(4,)).verdict.metrics["r2"] > 0.7


@pytest.mark.parametrize("model", RELATIONAL)
def test_the_labels_of_neighbours_are_used(model):
    evaluation = run(cited(wordy=False), model, steps=60, folds=(0, 1))
    assert evaluation.verdict.metrics["accuracy"] > 0.85
    assert any(one.name.startswith("labels") for one in evaluation.explanation.features[:3])


def test_the_labels_just_before_and_after_are_used():
    random = np.random.default_rng(0)
    wages = random.normal(size=(100, 8)).cumsum(1) + 5 * random.normal(size=(100, 1))
    rows = {"person": np.arange(800) // 8, "year": 2000 + np.arange(800) % 8, "y": wages.ravel()}
    database = generated(
        "wages.y",
        table("wages", rows, "person year", refers("person", "people")),
        table("people", {"id": range(100)}),
    )
    evaluation = run(database, "auto", steps=60)
    assert evaluation.verdict.metrics["rmse"] < 1.15
    assert "next by" in evaluation.explanation.features[0].name


def test_many_classes_are_told_apart_by_words():
    towns = [f"{word} town" for word in np.repeat([f"x{chr(97 + n) * 3}" for n in range(20)], 15)]
    names = [f"{town} {chr(97 + n % 26)}{chr(97 + n // 26)}" for n, town in enumerate(towns)]
    database = generated("t.y", table("t", {"id": range(300), "name": names, "y": towns}))
    assert run(database, "propositional", steps=30).verdict.metrics["accuracy"] > 0.95


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_without_a_signal_auto_stays_near_the_constant(kind):
    database = planted(kind, 600)
    database = database.with_labels(database.frames["customers"]["y"].shuffle(seed=1))
    values = predictions(run(database, "auto", steps=30, folds=(0, 1)))
    spread = (
        values["p_high"].std() / 0.5 if kind == "classification" else values["prediction"].std() / 7
    )
    assert spread < 0.2


@pytest.mark.parametrize("model", ON_FEATURES)
@pytest.mark.parametrize(
    "columns",
    [
        {"y": list("aaaab")},
        {"y": [1.5] * 9 + [2.5], "x": [None] * 10},
        {"y": list("abcdeabcde"), "x": [1e308, -1e308, 0, 1, 2, float("inf"), 5e-324, None, 3, 4]},
    ],
)
def test_the_smallest_and_oddest_tasks_give_finite_predictions(model, columns):
    rows = {
        name: pl.Series(values, dtype=pl.Float64 if name == "x" else None, strict=False)
        for name, values in columns.items()
    }
    database = generated("t.y", table("t", {"id": range(len(columns["y"])), **rows}))
    lines = predictions(run(database, model, steps=3, folds=range(5)))
    assert np.isfinite(lines.select(pl.selectors.float()).to_numpy()).all()
    assert len(lines) == len(columns["y"])


def test_a_budget_that_runs_out_keeps_the_best_so_far(monkeypatch):
    database, clock, fit = planted("regression", 600), [0.0], roster.fit_parts

    def slow(*arguments):
        fitted = fit(*arguments)
        clock[0] += 1e3
        return fitted

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(roster, "fit_parts", slow)
    evaluation = run(database, "auto", steps=None, deadline=30)
    assert evaluation.folds[0]["tried"] == 1
    assert evaluation.verdict.metrics["r2"] > 0.9


@pytest.fixture
def db(tmp_path):
    return sqlite_file(tmp_path / "shop.sqlite", shop_sql())


@pytest.mark.parametrize("time_column", [None, "joined"])
@pytest.mark.parametrize("member", Member)
def test_a_loaded_model_predicts_as_the_trained_one(db, tmp_path, monkeypatch, member, time_column):
    family = replace(FAMILIES["auto"], members={Member.FOREST: 1, Member.LINEAR: 1, member: 1})
    monkeypatch.setitem(FAMILIES, "auto", family)
    monkeypatch.setattr(networks, "MOST_LAG", np.inf)
    monkeypatch.setattr("relarium_learner.propositional.blend.PENALTY", 300)  # Each gets a voice.
    options = rl.Options(reach=Reach((50,)))
    origin = {"db": db, **TIER, "time": time_column}
    rl.train(**origin, steps=30, fold=4, save=tmp_path / "model", options=options)
    problem, learner = prepare("auto", open_source(Origin(**origin), print), options)
    unlabelled = problem.targets.with_row_index().filter(pl.col("prediction").is_null()).sort("id")
    split = replace(
        problem.split(EVERY_LABEL), tested_rows=unlabelled["index"].to_numpy().astype(np.int64)
    )
    wanted = learner.forecast(split, Allowance(steps=30))
    assert member.value in wanted.facts["blend"] or (member is Member.KERNEL and time_column)
    found = rl.predict(tmp_path / "model", db=db)["p_basic", "p_gold"].to_numpy()
    np.testing.assert_allclose(found, wanted.values, atol=1e-5)


def test_a_saved_model_reads_no_label_from_the_database(db, tmp_path):
    rl.train(db=db, **TIER, model="propositional", steps=20, fold=0, save=tmp_path / "model")
    before = rl.predict(tmp_path / "model", db=db, all_rows=True)
    sqlite_file(db, "ALTER TABLE customers DROP COLUMN tier")
    assert_frame_equal(before, rl.predict(tmp_path / "model", db=db))


def test_the_default_is_auto_unless_the_rows_stay_outside_memory(db, tmp_path):
    assert rl.train(db=db, **TIER, steps=2, fold=0).model == "auto"
    rl.write_graph(tmp_path / "graph", db=db, **TIER)
    assert rl.train(graph=tmp_path / "graph", steps=2, fold=0).model == "dbformer"
    with pytest.raises(RelariumError, match="needs the rows in memory"):
        rl.train(db=db, **TIER, model="auto", options=rl.Options(loading=Loading.LOCAL))
    with pytest.raises(RelariumError, match="takes a graph network"):
        rl.train(graph=tmp_path / "graph", model="auto")
    with pytest.raises(RelariumError, match="has no graph network"):
        rl.train(db=db, **TIER, model="gbdt", options=rl.Options(pretraining_steps=5))


def test_the_features_command_writes_keys_folds_labels_and_features(db, tmp_path):
    app, out = typer.Typer(), tmp_path / "a [b].parquet"
    app.command()(features)
    arguments = ["--db", str(db), "--target", "customers.tier", "--most", "12", "--out", str(out)]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    written = pl.read_parquet(out, glob=False)
    assert written.columns[:3] == ["id", "fold", "customers.tier"]
    assert (written.shape, written["id"].to_list()) == ((100, 15), list(range(100)))
    assert written["fold"].null_count() == written["customers.tier"].null_count() == 10
    source = open_source(Origin(db=str(db), **TIER), print)
    orders = source.read(source.schema.table("orders"), ["customer", "amount"])
    means = orders.group_by("customer").mean().sort("customer")["amount"]
    np.testing.assert_allclose(written["mean of customers → orders.amount"], means)


def test_among_many_rows_the_training_labels_alone_choose_the_features(monkeypatch):
    monkeypatch.setattr("relarium_learner.features.plan.MOST_CELLS", 1)
    monkeypatch.setattr("relarium_learner.features.plan.FEWEST_FEATURES", 4)
    monkeypatch.setattr(feature_learner, "SCREENED_ROWS", 100)
    database = planted("regression", 600)
    labels = database.frames["customers"]["y"].set(database.folds_of_rows() == 1, 1e6)
    before = run(database, "propositional", steps=100, folds=(1,))
    assert before.folds[0]["features"] == 4
    assert before.verdict.metrics["r2"] > 0.9
    after = run(database.with_labels(labels), "propositional", steps=100, folds=(0, 1))
    assert predictions(after).tail(len(predictions(before))).equals(predictions(before))


def test_categories_that_are_equally_frequent_are_each_used():
    bits = {name: np.arange(256) >> at & 1 for at, name in enumerate("abcdefgh")}
    columns = {name: np.array(["no", "yes"])[values] for name, values in bits.items()}
    labels = 2 * bits["g"] + bits["h"]
    database = generated("t.y", table("t", {"id": range(256), **columns, "y": labels}))
    problem = database.problem()
    split = replace(problem.split(EVERY_LABEL), tested_rows=np.arange(256))
    found = prepare_learner("gbdt", problem, rl.Options()).forecast(split, Allowance(steps=30))
    assert (found.values.argmax(1) == split.training_labels).all()


def test_the_last_of_a_thousand_columns_counts_and_nothing_is_printed(tmp_path, capfd):
    values = np.random.default_rng(0).normal(size=(100, 1_010)).round(2)
    names = ", ".join(f"c{number} real" for number in range(values.shape[1]))
    rows = ",".join(str((at, *row, "ab"[row[-1] > 0])) for at, row in enumerate(values.tolist()))
    script = f"CREATE TABLE t (id int PRIMARY KEY, {names}, y text); INSERT INTO t VALUES {rows}"
    db = sqlite_file(tmp_path / "wide.sqlite", script)
    found = rl.train(db=db, target="t.y", model="gbdt", steps=40, fold=0)
    assert found.evaluation.explanation.features[0].name == "t.c1009"
    assert capfd.readouterr().out == ""


def test_another_database_with_the_same_keys_gets_none_of_the_saved_labels(tmp_path, capsys):
    def database(name, seed, first=0, labelled=True):
        teams = np.random.default_rng(seed).integers(40, size=300).tolist()
        rows = ",".join(f"({first + at}, {team}, {team % 7})" for at, team in enumerate(teams))
        return sqlite_file(
            tmp_path / name,
            "CREATE TABLE teams (id int PRIMARY KEY)",
            "CREATE TABLE t (id int PRIMARY KEY, team int REFERENCES teams, y real)",
            f"INSERT INTO teams VALUES {','.join(f'({team})' for team in range(40))}",
            f"INSERT INTO t VALUES {rows}",
            "SELECT 1" if labelled else "UPDATE t SET y = NULL",
        )

    model = tmp_path / "model"
    options = {"target": "t.y", "kind": "regression", "model": "propositional", "steps": 20}
    rl.train(db=database("trained", 0), **options, fold=0, save=model)
    same, shifted = (database(f"other{first}", 1, first, False) for first in (0, 1_000))
    assert_frame_equal(*(rl.predict(model, db=db).drop("id") for db in (same, shifted)))
    assert "Only 0 of the 300 rows of training" in capsys.readouterr().err
    rl.predict(model, db=sqlite_file(same, "ALTER TABLE t DROP COLUMN y"))
    assert "of the 300 rows of training" in capsys.readouterr().err
