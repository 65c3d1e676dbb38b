import numpy as np
import pytest
from scipy import stats

from relarium.metrics import (
    block_losses,
    classification_score,
    regression_score,
    resampled_scores,
)
from relarium_webapp.pages.plots import alike
from relarium_webapp.ranking.friedman import critical_difference, friedman_p_value, task_ranks
from relarium_webapp.ranking.paired import LEVEL, paired_p_values


def near(exact):
    """Within four standard errors of 1,999 flips."""
    return pytest.approx(exact, abs=4 * (exact * (1 - exact) / 1999) ** 0.5 + 0.001)


@pytest.mark.parametrize("seed", range(5))
def test_the_paired_test_agrees_with_every_permutation(seed):
    differences = np.random.default_rng(seed).normal(0.4, 1, 12)
    exact = stats.permutation_test((differences,), np.sum, permutation_type="samples").pvalue
    assert paired_p_values(differences[None])[0] == near(exact)


def test_on_many_blocks_it_agrees_with_the_t_test():
    differences = np.random.default_rng(0).normal(0.04, 1, (10, 1000))
    expected = stats.ttest_1samp(differences, 0, axis=1).pvalue
    assert paired_p_values(differences).tolist() == [near(p) for p in expected]


@pytest.mark.parametrize(("worse", "better"), [(1, 0), (4, 0), (5, 0), (6, 0), (9, 3), (30, 14)])
def test_on_misses_it_is_mcnemars_exact_test(worse, better):
    differences = np.array([[1.0] * worse + [-1.0] * better + [0.0] * 40])
    exact = stats.binomtest(worse, worse + better).pvalue
    assert paired_p_values(differences)[0] == near(exact)
    assert (paired_p_values(differences)[0] > LEVEL) == (exact > LEVEL)


@pytest.mark.parametrize("rows", [20, 200, 3000])
@pytest.mark.parametrize("kind", ["misses", "heavy tails"])
def test_equal_models_are_told_apart_once_in_twenty(rows, kind):
    generator, shape = np.random.default_rng(rows), (2, 1500, rows)
    losses = generator.random(shape) < 0.2 if kind == "misses" else generator.lognormal(0, 2, shape)
    differences = np.array([block_losses(row) for row in 1.0 * losses[0] - losses[1]])
    rate = (paired_p_values(differences) <= LEVEL).mean()
    assert rate < 0.07
    assert rate > 0.03 or (kind == "misses" and rows < 3000)  # Few disagreements make it cautious.


def test_the_paired_test_ignores_scale_and_company():
    differences = np.random.default_rng(1).normal(0.1, 1, 300)
    alone = paired_p_values(differences[None])[0]
    together = paired_p_values(np.array([differences * 1e200, -differences, differences * 0]))
    assert together.tolist() == [alone, alone, 1]


@pytest.mark.parametrize("rows", [1, 60, 1000, 1001, 2500])
def test_blocks_give_back_an_entrys_own_interval(rows):
    generator = np.random.default_rng(rows)
    right, given = generator.integers(0, 2, (2, rows))
    truth, guess = generator.normal(size=(2, rows))
    for metric, score, losses in [
        ("accuracy", classification_score(right, given, 2), 1.0 * (right != given)),
        ("accuracy", classification_score(right, right, 2), np.zeros(rows)),
        ("rmse", regression_score(truth, guess, 1), (truth - guess) ** 2),
    ]:
        value = np.array([score.metrics[metric]])
        resampled = resampled_scores(metric, value, block_losses(losses)[None])
        assert np.quantile(resampled, [0.025, 0.975]) == pytest.approx(score.intervals[metric])


@pytest.mark.parametrize("models", range(3, 11))
def test_friedman_and_nemenyi_agree_with_scipy(models):
    errors = np.random.default_rng(models).integers(0, 6, (14, models)) + np.arange(models) // 3
    ranks = task_ranks(errors)
    assert (ranks == stats.rankdata(errors, axis=1)).all()
    assert friedman_p_value(ranks) == pytest.approx(stats.friedmanchisquare(*errors.T).pvalue)
    q = stats.studentized_range.ppf(0.95, models, np.inf) / 2**0.5
    expected = q * (models * (models + 1) / (6 * 14)) ** 0.5
    assert critical_difference(models, 14) == pytest.approx(expected)


def test_two_models_and_nothing_but_ties():
    assert critical_difference(2, 4) == pytest.approx(stats.norm.ppf(0.975) / 2)
    assert friedman_p_value(np.array([[1.0, 2.0]] * 4)) == pytest.approx(stats.chi2.sf(4, 1))
    assert friedman_p_value(task_ranks(np.ones((5, 3)))) == 1


def test_bars_join_the_longest_stretches():
    assert alike([1, 1.5, 2, 2.8, 5], 1) == [(1, 2), (2, 2.8)]
    assert alike([1, 2], 0.5) == []
