import polars as pl
import pytest

from relarium.faults import SubmissionError
from relarium.scoring import score_predictions
from tests.core.tables import task_on

CLASSES = task_on(pl.DataFrame({"id": range(6), "y": [0, 1] * 3}))
AMOUNTS = task_on(pl.DataFrame({"id": range(6), "y": [0.5, 1, 2, 3, 4, 5]}))
RIGHT = "id,prediction\n0,0\n1,1\n2,0\n3,1\n4,0\n5,1\n"


def score(bound, text):
    return score_predictions(*bound, text.encode())


@pytest.mark.parametrize(
    "text",
    [
        RIGHT,
        "\ufeff" + RIGHT.replace("\n", "\r\n") + "\r\n",
        "prediction,id\n1.0,5.0\n0.0,4.0\n1.0,3.0\n0.0,2.0\n1.0,1.0\n0.0,0.0",
        ",id,prediction\n" + "".join(f"{9 - i},{i},{i % 2}\n" for i in range(6)),
    ],
)
def test_keys_and_classes_compare_as_typed_values(text):
    assert score(CLASSES, text).metrics == {"accuracy": 1, "macro_f1": 1}


def test_one_probability_is_enough_for_two_classes():
    lines = "".join(f"{i},0,{0.8 - 0.1 * (i % 2)}\n" for i in range(6))
    assert score(CLASSES, "id,prediction,p_0\n" + lines).metrics["auroc"] == 1


def test_rows_outside_the_tested_folds_are_ignored():
    task, answers = CLASSES
    verdict = score((task.model_copy(update={"tested_folds": (0,)}), answers), RIGHT)
    assert (verdict.scored_rows, verdict.ignored_rows) == (2, 4)


def test_rows_that_share_a_key_share_a_prediction():
    rows = pl.DataFrame({"x": [*range(5), 0], "y": list("ababab")})
    lines = "x,prediction\n0,a\n1,b\n2,a\n3,b\n4,a\n"
    for text in (lines, lines + "0,a\n"):
        assert score(task_on(rows, ()), text).metrics["accuracy"] == pytest.approx(5 / 6)
    with pytest.raises(SubmissionError, match="repeated"):
        score(task_on(rows, ()), lines + "0,b\n")


@pytest.mark.parametrize(
    ("bound", "text", "cause"),
    [
        (CLASSES, "", "not a readable CSV"),
        (CLASSES, "id,y\n0,0", "lacks prediction"),
        (CLASSES, "id,prediction\n", "6 tested keys are missing"),
        (CLASSES, RIGHT.replace("5,1\n", ""), "1 tested key is missing: id=5"),
        (CLASSES, RIGHT + "5,1\n", "1 key is repeated: id=5"),
        (CLASSES, RIGHT + "x,1\n7,1\n", "2 keys are not in folds.csv: id=x; id=7"),
        (CLASSES, RIGHT.replace("5,1", "5,0.7"), "not among the classes"),
        (CLASSES, RIGHT.replace("prediction", "prediction,p_1"), "probabilities"),
        (AMOUNTS, RIGHT.replace("5,1", "5,NaN"), "not a finite number: id=5"),
        (AMOUNTS, RIGHT.replace("5,1", "5,"), "not a finite number: id=5"),
    ],
)
def test_faults_are_counted_and_shown(bound, text, cause):
    with pytest.raises(SubmissionError, match=cause):
        score(bound, text)
