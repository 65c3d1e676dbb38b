from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relarium.errors import RelariumError
from relarium.task import Split
from tests.core.tables import task_on

GROUPED = {"split": Split.GROUPED, "group": "by"}
TEMPORAL = {"split": Split.TEMPORAL, "times": {"t": "by"}}

values = st.lists(st.none() | st.integers(0, 12)).map(lambda more: [*range(5), *more])


def dealt(by, options, seed=0):
    rows = pl.DataFrame({"id": range(len(by)), "by": by, "y": [n % 2 for n in range(len(by))]})
    task, answers = task_on(rows.sample(fraction=1, shuffle=True, seed=seed), **options)
    return task, rows.join(answers, on="id", how="left", maintain_order="left")


@given(values, st.sampled_from([GROUPED, TEMPORAL]))
def test_equal_values_share_a_fold_and_no_fold_is_empty(by, options):
    task, rows = dealt(by, options)
    again, shuffled = dealt(by, options, seed=1)
    assert again == task
    assert shuffled.equals(rows)
    assert set(rows["fold"].drop_nulls()) == set(range(5))
    assert rows.drop_nulls("by").group_by("by").agg(pl.n_unique("fold"))["fold"].max() == 1


@given(values)
def test_time_runs_through_the_slices_and_the_last_is_tested(by):
    task, rows = dealt(by, TEMPORAL)
    assert task.tested_folds == (4,)
    assert rows["fold"].is_null().equals(rows["by"].is_null())
    assert rows.drop_nulls("by").sort("by")["fold"].is_sorted()


@pytest.mark.parametrize("options", [GROUPED, TEMPORAL])
def test_folds_are_even_where_the_ties_allow(options):
    _, rows = dealt([date(2020, 1, 1 + n % 25) for n in range(100)], options)
    assert rows["fold"].unique_counts().to_list() == [20] * 5


def test_groups_ignore_case_as_a_collation_may():
    _, rows = dealt([*"abcde", *"ABCDE"], GROUPED)
    assert rows["fold"][:5].equals(rows["fold"][5:])


@pytest.mark.parametrize("options", [GROUPED, TEMPORAL])
def test_too_few_values_are_refused(options):
    with pytest.raises(RelariumError, match="at least 5 distinct values of by"):
        dealt([1, 2, 3, 4] * 5, options)


def test_the_baseline_knows_only_the_other_folds():
    rows = pl.DataFrame({"id": range(10), "by": range(10), "y": [1.5] * 8 + [4.5] * 2})
    assert task_on(rows, **TEMPORAL)[0].baseline.metrics["rmse"] == pytest.approx(3)
    rows = rows.with_columns(y=pl.Series(list("aaabbbbbaa")))
    assert task_on(rows, **TEMPORAL)[0].baseline.metrics["accuracy"] == 0
