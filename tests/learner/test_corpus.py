"""Every instance on every task of the corpus, with both leak tests. Run with `pytest -m corpus`."""

import csv
import os
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

from relarium.client import Client
from relarium.folds import row_folds
from relarium.local.frames import pick
from relarium_learner.learner import Allowance
from relarium_learner.models import INSTANCES, ON_FEATURES, prepare_learner
from relarium_learner.options import Options
from relarium_learner.site import fetch_source
from relarium_learner.training.recipe import Recipe
from tests.learner.chance import ONE_SIDED_99
from tests.stack import CORPUS, Site, needs_corpus

pytestmark = [needs_corpus, pytest.mark.corpus]

NAMES = (
    [r["name"] for r in csv.DictReader((CORPUS / "index.csv").open())] if CORPUS.exists() else []
)
STEPS = 10
TESTED_ROWS = dict.fromkeys(INSTANCES, 100) | dict.fromkeys(ON_FEATURES, 2_000)
BRIEF = Options(
    recipe=Recipe(warm_up_steps=2, largest_batch=32, cells_per_step=15_000, most_validation_rows=32)
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """`CORPUS_SITE` names a site that has the corpus already."""
    if "CORPUS_SITE" in os.environ:
        yield os.environ["CORPUS_SITE"]
        return
    site = Site(tmp_path_factory.mktemp("corpus") / "home")
    with site.up("--no-starter", "--no-learner"):
        site.run("migrate", "--dumps", CORPUS / "dumps")
        yield site.url
    site.erase()


def problems(source):
    """With the true labels, with other labels in fold 0, and with all labels shuffled."""
    task, target = source.task, source.task.target
    whole = cache(lambda name: source.read(table := source.schema.table(name), table.column_names))
    rows = whole(target.table)
    labels, folds = rows[target.column], row_folds(task, rows, source.folds)
    tested, labelled = (folds == 0).arg_true(), (folds >= 0).arg_true()
    changed = labels.clone().scatter(tested, labels.gather(labelled).min())
    shuffled = labels.clone().scatter(labelled, labels.gather(labelled).shuffle(seed=0))
    for given in (labels, changed, shuffled):

        def read(table, names, given=given):
            frame = rows.with_columns(given) if table.name == target.table else whole(table.name)
            return pick(frame, names)

        problem = replace(source, read=read).problem()
        yield replace(problem, read_database=cache(problem.read_database))


def forecast(problem, model, rows):
    """The values for some of fold 0's rows, and their losses."""
    split = problem.split(0)
    split = replace(split, tested_rows=split.tested_rows[:rows])
    values = prepare_learner(model, problem, BRIEF).forecast(split, Allowance(steps=STEPS)).values
    truth = problem.targets["prediction"].gather(split.tested_rows)
    if not split.classes:
        return values, (values[:, 0] - truth.to_numpy()) ** 2
    return values, 1.0 * (
        np.array(split.classes)[values.argmax(1)] != truth.cast(pl.String).to_numpy()
    )


@pytest.mark.parametrize("models", [INSTANCES, ON_FEATURES], ids=["networks", "features"])
@pytest.mark.parametrize("name", NAMES)
def test_every_model_trains_and_passes_the_leak_tests(url, name, models):
    with Client(url) as client:
        true, changed, shuffled = problems(fetch_source(client, client.task(name, "main")))
    for model in models:
        rows = TESTED_ROWS[model]
        values, _ = forecast(true, model, rows)
        assert np.isfinite(values).all(), model
        assert np.array_equal(values, forecast(changed, model, rows)[0]), model
        gains = forecast(shuffled, "constant", rows)[1] - forecast(shuffled, model, rows)[1]
        assert gains.mean() <= ONE_SIDED_99 * gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-9, model
