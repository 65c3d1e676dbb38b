import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
import torch

from relarium.errors import RelariumError
from relarium_learner.evaluation import evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import INSTANCES, MODELS, ON_FEATURES, prepare_learner
from relarium_learner.options import Options
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.training.recipe import Recipe
from tests.learner.chance import beats
from tests.learner.databases import cited, generated, planted, shop, table, tangled

both_kinds = pytest.mark.parametrize("kind", ["classification", "regression"])
on_cpu = pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats a run exactly")
TWO_HOPS = Reach((8, 8))


def run(database, model="dbformer", steps=20, folds=(0,), report=lambda _: None, **options):
    task = database.task.model_copy(update={"tested_folds": folds})
    problem = replace(database, task=task).problem()
    allowance = Allowance(options.pop("deadline", np.inf), steps)
    return evaluate(problem, prepare_learner(model, problem, Options(**options)), allowance, report)


def predictions(evaluation):
    return pl.read_csv(evaluation.csv)


@pytest.mark.parametrize("model", INSTANCES)
def test_a_signal_two_hops_away_is_learned_by_every_graph_model(model):
    evaluation = run(planted("regression", 600), model, steps=150, reach=TWO_HOPS)
    assert evaluation.folds[0]["steps"] == 150
    r2 = evaluation.verdict.metrics["r2"]
    assert r2 < 0.05 if model == "mlp" else r2 > 0.7


@pytest.mark.parametrize("method", Method)
def test_every_sampler_finds_that_signal(method):
    evaluation = run(planted("classification"), steps=120, reach=method)
    assert evaluation.verdict.metrics["accuracy"] > 0.8


def test_a_signal_in_the_past_is_learned():
    assert run(shop(), steps=100, folds=(4,), reach=Reach((1, 1))).verdict.metrics["r2"] > 0.7


@on_cpu
@both_kinds
@pytest.mark.parametrize("model", MODELS)
def test_a_folds_labels_do_not_change_its_predictions(kind, model):
    database = planted(kind)
    labels, folds = database.frames["customers"]["y"], database.folds_of_rows()
    changed = labels.set(folds == 2, "high" if kind == "classification" else 1e6)
    both = database, database.with_labels(changed)
    before, after = (run(one, model, 50, (2,), reach=TWO_HOPS) for one in both)
    assert before.csv == after.csv
    assert before.verdict.metrics != after.verdict.metrics
    assert model in ("constant", "mlp", "gbdt") or predictions(before).drop("id").n_unique() > 1


@both_kinds
@pytest.mark.parametrize("model", MODELS[1:])
def test_shuffled_labels_do_not_beat_the_constant(kind, model):
    database = planted(kind)
    database = database.with_labels(database.frames["customers"]["y"].shuffle(seed=0))
    found, constant = (run(database, m, 15, range(5), reach=TWO_HOPS) for m in (model, "constant"))
    assert not beats(found.csv, constant.csv, database.frames["customers"]["id", "y"])


@on_cpu
@pytest.mark.parametrize("model", MODELS[1:])
def test_the_future_does_not_change_a_prediction(model):
    database = shop()
    sales, visits = database.frames["sales"], database.frames["visits"]
    cut = sales.filter(database.folds_of_rows() == 4)["day"].sort()[30]
    is_later = pl.col("day") > cut
    changed = visits.with_columns(
        size=pl.when(is_later).then(1e3).otherwise("size"),
        kind=pl.when(is_later).then(pl.lit("z")).otherwise("kind"),
        left=pl.when(pl.col("left") > cut).then(cut + timedelta(999)).otherwise("left"),
    )
    more = changed.filter(is_later).with_columns(pl.col("id") + 10_000)
    future = replace(database, frames=database.frames | {"visits": pl.concat([changed, more])})
    before, after = (
        predictions(run(one, model, 60, (4,), reach=Reach((1, 2, 2))))
        .join(sales, on="id")
        .sort("day")
        for one in (database, future)
    )
    np.testing.assert_allclose(before["prediction"][:31], after["prediction"][:31], atol=1e-5)
    if model in ("gbdt", "mlp"):  # They see no visit at all.
        return
    assert before["prediction"].std() > 0.05
    assert not np.allclose(before["prediction"][31:], after["prediction"][31:], atol=0.01)


@on_cpu
@pytest.mark.parametrize("model", MODELS)
def test_the_tested_slices_labels_do_not_change_its_predictions(model):
    database = shop()
    labels = database.frames["sales"]["y"].set(database.folds_of_rows() == 4, 1e6)
    both = database, database.with_labels(labels)
    before, after = (run(one, model, 20, (4,), reach=Reach((1, 1))) for one in both)
    assert before.csv == after.csv
    assert before.verdict.metrics != after.verdict.metrics


@on_cpu
@pytest.mark.parametrize("model", ON_FEATURES)
def test_labels_that_travel_along_links_are_never_a_tested_folds(model):
    database = cited()
    labels = database.frames["papers"]["y"]
    changed = database.with_labels(labels.set(database.folds_of_rows() == 2, "a"))
    assert run(database, model, folds=(2,)).csv == run(changed, model, folds=(2,)).csv
    shuffled = database.with_labels(labels.shuffle(seed=0))
    found, constant = (run(shuffled, m, 15, range(5)) for m in (model, "constant"))
    assert not beats(found.csv, constant.csv, shuffled.frames["papers"]["id", "y"])


def test_a_temporal_fold_learns_from_earlier_slices_alone():
    assert set(shop().problem().split(2).training_slices) == {0, 1}


def test_the_criterion_of_chance_notices_a_model_that_knows_the_labels():
    database = planted("regression")
    labels = database.frames["customers"]["id", "y"]
    knowing = labels.rename({"y": "prediction"}).write_csv().encode()
    assert beats(knowing, run(database, "constant", folds=range(5)).csv, labels)


def test_a_class_that_only_the_tested_fold_holds_is_unknown_to_the_model():
    database = generated("t.y", table("t", {"id": range(21), "y": ["a"] + ["b", "c"] * 10}))
    fold = database.folds_of_rows()[0]
    assert database.problem().split(fold).classes == ("b", "c")
    assert predictions(run(database, folds=(fold,)))["p_a"].max() == 0


@on_cpu
def test_a_run_depends_on_the_seed_but_not_on_row_order_or_other_folds():
    database = planted("regression")
    reordered = replace(database, frames={n: rows.reverse() for n, rows in database.frames.items()})
    alone = predictions(run(database, folds=(1,)))
    assert predictions(run(reordered, folds=(0, 1))).tail(len(alone)).equals(alone)
    assert not predictions(run(database, folds=(1,), seed=1)).equals(alone)


@pytest.mark.parametrize("model", MODELS[1:])
def test_a_tangled_database_trains_to_finite_predictions(model):
    evaluation = run(tangled(), model, steps=5, folds=(0, 1))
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
    learner = prepare_learner("dbformer", noisy, Options(recipe=recipe))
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
