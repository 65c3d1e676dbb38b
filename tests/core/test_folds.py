from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relarium.errors import RelariumError
from relarium.folds import NO_FOLD, folds_csv, row_folds
from relarium.task import TaskKind
from tests.core.tables import task_on

labels = st.lists(st.sampled_from("aaabbc"), min_size=6, max_size=80).map(lambda y: ["a", "b", *y])


@given(labels, st.integers(0, 99))
def test_folds_are_even_stratified_and_blind_to_row_order(y, seed):
    rows = pl.DataFrame({"id": range(len(y)), "y": y})
    task, answers = task_on(rows)
    again, shuffled = task_on(rows.sample(fraction=1, shuffle=True, seed=seed))
    assert again == task
    assert shuffled.equals(answers)
    for part in (answers, *answers.partition_by("prediction")):
        sizes = [(part["fold"] == fold).sum() for fold in range(5)]
        assert max(sizes) - min(sizes) <= 1


def test_folds_never_change_between_releases():
    task, answers = task_on(pl.DataFrame({"id": range(12), "y": list("ab") * 6}))
    assert answers["fold"].to_list() == [3, 0, 4, 3, 2, 1, 0, 4, 0, 1, 1, 2]
    assert task.version == "3711103d1d1190a1"


def test_only_fold_zero_is_tested_above_ten_thousand_rows():
    def tested(count):
        return task_on(pl.DataFrame({"id": range(count), "y": range(count)}))[0].tested_folds

    assert tested(10_000) == (0, 1, 2, 3, 4)
    assert tested(10_001) == (0,)


def test_rows_with_no_label_have_no_fold():
    rows = pl.DataFrame({"id": range(8), "y": [None, *"abababa"]})
    task, answers = task_on(rows)
    assert task.labelled_rows == 7
    assert row_folds(task, rows, folds_csv(task, answers)).to_list() == [NO_FOLD, *answers["fold"]]


def test_without_a_primary_key_equal_rows_share_a_fold():
    rows = pl.DataFrame(
        {
            "fold": ["x", "", None, 'a,"b', " y"] * 4,
            '"day"': [date(2020, 1, 1 + i % 2) for i in range(20)],
            "moment": [datetime(2020, 1, 1, 0, 0, 0, 500)] * 20,
            "bytes": [b"\x00\xff"] * 20,
            "*": [0.1 + 0.2] * 20,
            "y": [*"aab", *"b" * 17],
        }
    )
    task, answers = task_on(rows, primary_key=())
    assert task.key == ("key_fold", '"day"', "moment", "bytes", "key_*")
    folds = row_folds(task, rows, folds_csv(task, answers))
    assert folds.min() == 0
    assert folds[:10].equals(folds[10:])


def test_a_target_inside_the_primary_key_is_no_part_of_the_key():
    rows = pl.DataFrame({"id": range(6), "y": list("ababab")})
    assert task_on(rows, primary_key=("id", "y"))[0].key == ("id",)


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([0, 1] * 10, TaskKind.CLASSIFICATION),
        (list(range(20)), TaskKind.REGRESSION),
        ([0.5, 1.0] * 10, TaskKind.REGRESSION),
    ],
)
def test_the_values_decide_the_kind(y, kind):
    assert task_on(pl.DataFrame({"id": range(20), "y": y}))[0].kind is kind


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a"] * 9, "fewer than two"),
        (list("aba"), "at least 5"),
        (list(map(str, range(1001))), "at most 1,000 classes"),
        ([date(2020, 1, day) for day in range(1, 9)], "holds date values"),
    ],
)
def test_an_unfit_target_is_refused(y, cause):
    with pytest.raises(RelariumError, match=cause):
        task_on(pl.DataFrame({"id": range(len(y)), "y": y}))
