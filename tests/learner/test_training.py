import time
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch

from relarium.errors import RelariumError
from relarium_learner.blueprint.instances import dbformer
from relarium_learner.evaluation import evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import MODELS
from relarium_learner.training.graph_learner import GraphLearner
from relarium_learner.training.recipe import Recipe
from tests.learner.chance import beats
from tests.learner.databases import generated, planted, table, tangled

both_kinds = pytest.mark.parametrize("kind", ["classification", "regression"])
on_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats a run exactly")


def run(database, model="dbformer", steps=20, folds=(0,), seed=0, report=lambda _: None, **limits):
    task = database.task.model_copy(update={"tested_folds": folds})
    problem = replace(database, task=task).problem()
    return evaluate(problem, MODELS[model](problem, seed), Allowance(steps=steps, **limits), report)


def predictions(evaluation):
    return pl.read_csv(evaluation.csv)


@pytest.mark.parametrize(
    ("kind", "metric", "least"), [("classification", "accuracy", 0.8), ("regression", "r2", 0.7)]
)
def test_a_signal_two_hops_away_is_learned(kind, metric, least):
    evaluation = run(planted(kind), steps=120)
    assert evaluation.verdict.metrics[metric] > least
    assert evaluation.folds[0]["steps"] == 120
    assert evaluation.folds[0]["device"] == ("cuda" if torch.cuda.is_available() else "cpu")


@on_cpu
@both_kinds
@pytest.mark.parametrize("model", MODELS)
def test_a_folds_labels_do_not_change_its_predictions(kind, model):
    database = planted(kind)
    labels, folds = database.frames["customers"]["y"], database.problem().targets["fold"]
    changed = labels.set(folds == 2, "high" if kind == "classification" else 1e6)
    before, after = (run(d, model, 40, (2,)) for d in (database, database.with_labels(changed)))
    assert before.csv == after.csv
    assert before.verdict.metrics != after.verdict.metrics
    assert model == "constant" or predictions(before)["prediction"].n_unique() > 1


@both_kinds
def test_shuffled_labels_do_not_beat_the_constant(kind):
    database = planted(kind)
    database = database.with_labels(database.frames["customers"]["y"].shuffle(seed=0))
    model, constant = (run(database, name, 30, range(5)) for name in ("dbformer", "constant"))
    assert not beats(model.csv, constant.csv, database.frames["customers"]["id", "y"])


def test_the_criterion_of_chance_notices_a_model_that_knows_the_labels():
    database = planted("regression")
    labels = database.frames["customers"]["id", "y"]
    knowing = labels.rename({"y": "prediction"}).write_csv().encode()
    assert beats(knowing, run(database, "constant", folds=range(5)).csv, labels)


def test_a_class_that_only_the_tested_fold_holds_is_unknown_to_the_model():
    database = generated("t.y", table("t", {"id": range(21), "y": ["a"] + ["b", "c"] * 10}))
    fold = database.problem().targets["fold"][0]
    assert database.problem().split(fold).classes == ("b", "c")
    assert predictions(run(database, folds=(fold,)))["p_a"].max() == 0


@on_cpu
def test_a_run_depends_on_the_seed_but_not_on_row_order_or_other_folds():
    database = planted("regression")
    reordered = replace(database, frames={n: rows.reverse() for n, rows in database.frames.items()})
    alone = predictions(run(database, folds=(1,)))
    assert predictions(run(reordered, folds=(0, 1))).tail(len(alone)).equals(alone)
    assert not predictions(run(database, folds=(1,), seed=1)).equals(alone)


def test_a_tangled_database_trains_to_finite_predictions():
    evaluation = run(tangled(), steps=5, folds=(0, 1))
    assert predictions(evaluation)["prediction"].is_finite().all()
    assert all(np.isfinite(fold["validation_loss"]) for fold in evaluation.folds)


def test_rows_equal_on_the_key_share_one_prediction():
    rows = {"colour": list("abcdefghij") * 3, "size": [None, 1.0] * 15, "y": np.arange(30.0)}
    evaluation = run(generated("t.y", table("t", rows, "")), steps=5, folds=range(5))
    assert (len(predictions(evaluation)), evaluation.verdict.scored_rows) == (10, 30)


def test_the_smallest_task_trains():
    database = generated("t.y", table("t", {"id": range(5), "y": list("aaaab")}))
    assert run(database, steps=2, folds=range(5)).verdict.metrics["accuracy"] == 0.8


def test_the_constant_is_the_mean_or_the_majority_of_the_other_folds():
    database = planted("regression")
    others = database.problem().targets.filter(pl.col("fold") != 0)["prediction"]
    assert predictions(run(database, "constant"))["prediction"][0] == pytest.approx(others.mean())
    skewed = generated("t.y", table("t", {"id": range(20), "y": [3, 10, 10, 10] * 5}))
    assert predictions(run(skewed, "constant")).row(0)[1:] == (10, 0.25, 0.75)


def test_without_fixed_steps_networks_stop_early_and_are_averaged():
    rows = {"id": range(100), "x": np.linspace(-1, 1, 100), "y": ["a"] * 50 + ["b"] * 50}
    noisy = generated("t.y", table("t", rows | {"y": ["b", *rows["y"][1:-1], "a"]})).problem()
    recipe = Recipe(validation_parts=2, patience_steps=20)
    learner = GraphLearner(dbformer(), noisy.read_database(), 0, recipe)
    evaluation = evaluate(noisy, learner, Allowance(), lambda _: None)
    assert {fold["networks"] for fold in evaluation.folds} == {2}
    assert evaluation.verdict.metrics["accuracy"] > 0.9


def test_a_spent_budget_gives_the_constant_and_says_so():
    database, lines = planted("regression"), []
    late = run(database, steps=None, deadline=time.monotonic() - 1, report=lines.append)
    assert late.csv == run(database, "constant").csv
    assert "--budget" in lines[0]


def test_rows_that_do_not_match_the_folds_are_refused():
    database = planted("regression")
    fewer = database.frames | {"customers": database.frames["customers"].head(100)}
    with pytest.raises(RelariumError, match="do not match the folds"):
        replace(database, frames=fewer).problem()
