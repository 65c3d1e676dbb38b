import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from relarium.diagnosis import COLUMNS, ROWS, confusion, residuals
from relarium.legible import legible
from relarium.scoring import score_predictions
from relarium_webapp.pages.residuals import residual_plot
from tests.core.tables import task_on


def test_the_scorer_counts_actual_classes_in_rows():
    bound = task_on(pl.DataFrame({"id": range(6), "y": list("aaaabb")}))
    lines = b"id,prediction\n5,b\n4,b\n3,b\n2,a\n1,a\n0,a\n"
    matrix = score_predictions(*bound, lines).diagnosis.confusion
    assert (matrix.classes, matrix.counts) == (("a", "b"), ((3, 1), (0, 2)))
    assert (matrix.others, matrix.recalls) == (0, [0.75, 1])


def test_rare_classes_are_counted_together_and_their_mix_ups_are_no_hits():
    generator = np.random.default_rng(0)
    truth = np.repeat(np.arange(61), np.arange(1, 62))
    predicted = np.where(generator.random(len(truth)) < 0.5, truth, generator.permutation(truth))
    matrix = confusion(truth, predicted, list(map(str, range(61))))
    assert (matrix.classes, matrix.others) == (tuple(map(str, range(52, 61))), 52)
    merged = [np.where(codes < 52, 99, codes) for codes in (truth, predicted)]
    assert np.array_equal(matrix.counts, confusion_matrix(*merged))
    assert sum(matrix.hits) == (truth == predicted).sum() < np.trace(matrix.counts)


@pytest.mark.parametrize("rows", [60, 100_000])
def test_outliers_lie_beyond_the_axes_and_the_rest_fill_them(rows):
    generator = np.random.default_rng(0)
    predicted = generator.uniform(0, 100, rows)
    truth = predicted + generator.uniform(-1, 3, rows)
    predicted[0] = 1e99
    found = residuals(truth, predicted)
    assert (found.predicted_ticks[0], found.predicted_ticks[-1]) == (0, 100)
    assert found.residual_ticks == (-1, 0, 1, 2, 3)
    inside, *_ = np.histogram2d(truth - predicted, predicted, (ROWS, COLUMNS), [(-1, 3), (0, 100)])
    assert np.array_equal(np.array(found.counts)[1:-1, 1:-1], inside)
    assert found.counts[0][-1] == residual_plot(found).beyond == 1
    assert [band.share for band in found.bands] == pytest.approx([0.2] * 5)
    for band in found.bands:
        errors = (truth - predicted)[(band.low <= predicted) & (predicted <= band.high)]
        assert (errors < band.quantiles[1]).mean() == pytest.approx(0.5, abs=0.05)


def test_a_constant_is_one_band_within_the_axes():
    found = residuals(np.arange(11.0), np.full(11, 4.0))
    [band] = found.bands
    assert (band.low, band.high, band.share, band.quantiles) == (4, 4, 1, (-3, 1, 5))
    assert found.predicted_ticks[0] < 4 < found.predicted_ticks[-1]
    assert residual_plot(found).beyond == 0


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.floats(-1e308, 1e308), st.floats(-1e100, 1e100)), min_size=1))
def test_any_numbers_can_be_drawn(pairs):
    found = residuals(*np.array(pairs).T)
    assert np.sum(found.counts) == len(pairs) and 0 in found.residual_ticks
    for ticks in (found.predicted_ticks, found.residual_ticks):
        assert 2 <= len(ticks) <= 8 and (np.diff(ticks) > 0).all()
    assert residual_plot(found).cells and "null" not in found.model_dump_json()


def test_a_name_keeps_its_ends_and_loses_its_control_characters():
    assert legible("a\x1b[2J\n\u202eb") == r"a\x1b[2J\n\u202eb"
    assert (legible("mean of a → b.amount", 13), legible("")) == ("mean o…amount", "''")
