import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from relarium.metrics import classification_score, regression_score

seeds, sizes = st.integers(0, 2**32), st.sampled_from([5, 40, 2500])


@given(seeds, sizes, st.integers(2, 5))
def test_class_metrics_equal_scikit_learns(seed, rows, classes):
    random = np.random.default_rng(seed)
    truth = np.r_[np.arange(classes), random.integers(classes, size=rows)]
    predicted = random.integers(classes, size=len(truth))
    weights = random.integers(1, 6, size=(len(truth), classes))  # Few values, so there are ties.
    probabilities = weights / weights.sum(1, keepdims=True)
    scores = probabilities[:, 1] if classes == 2 else probabilities
    with warnings.catch_warnings(action="ignore"):
        expected = {
            "accuracy": sk.accuracy_score(truth, predicted),
            "macro_f1": sk.f1_score(truth, predicted, average="macro"),
            "auroc": sk.roc_auc_score(truth, scores, multi_class="ovr"),
        }
    score = classification_score(truth, predicted, classes, probabilities)
    assert score.metrics == pytest.approx(expected)


@given(seeds, sizes, st.sampled_from([0.0, 1e9]))
def test_regression_metrics_equal_scikit_learns(seed, rows, offset):
    truth, predicted = np.random.default_rng(seed).normal(offset, 3, size=(2, rows))
    rmse = sk.root_mean_squared_error(truth, predicted)
    assert regression_score(truth, predicted, 2.0).metrics == pytest.approx(
        {
            "rmse": rmse,
            "mae": sk.mean_absolute_error(truth, predicted),
            "r2": sk.r2_score(truth, predicted),
            "nrmse": rmse / 2,
        }
    )


def test_undefined_metrics_are_absent():
    same = np.full(6, 0.1)
    assert set(regression_score(same, same + 1, 0.0).metrics) == {"rmse", "mae"}
    one_class = np.zeros(6, np.int64)
    score = classification_score(one_class, one_class, 2, np.full((6, 2), 0.5))
    assert set(score.metrics) == {"accuracy", "macro_f1"}


@pytest.mark.parametrize("rows", [400, 50_000])
def test_the_interval_of_accuracy_is_the_binomial_one(rows):
    truth = np.zeros(rows, np.int64)
    predicted = (np.arange(rows) >= 0.8 * rows).astype(np.int64)
    low, high = classification_score(truth, predicted, 2).intervals["accuracy"]
    assert low < 0.8 < high
    assert high - low == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / rows), rel=0.12)


def test_the_interval_of_auroc_is_that_of_resampling_rows():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=200)
    scores = 1 / (1 + np.exp(-random.normal(truth)))
    draws = random.integers(200, size=(400, 200))
    expected = np.quantile([sk.roc_auc_score(truth[d], scores[d]) for d in draws], [0.025, 0.975])
    score = classification_score(truth, truth, 2, np.c_[1 - scores, scores])
    assert score.intervals["auroc"] == pytest.approx(expected, abs=0.015)
