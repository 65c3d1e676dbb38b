"""Files as pandas, R and spreadsheets write them."""

import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from relarium.faults import SubmissionError, TooLargeError
from relarium.payload import payload
from relarium.scoring import score_predictions
from tests.core.tables import task_on

AMOUNTS = [0.5, 1.25, 100000, -3, 4, 5]


def bound(keys=range(6), labels=AMOUNTS):
    return task_on(pl.DataFrame({"id": keys, "y": labels}, strict=False))


def written(keys, predictions, separator=","):
    lines = [("id", "prediction"), *zip(keys, predictions, strict=True)]
    return "".join(f"{key}{separator}{value}\n" for key, value in lines).encode()


def is_perfect(task, content):
    return not any(score_predictions(*task, content).losses)


def parquet(**columns):
    return payload(pl.DataFrame(columns))


PLAIN = written(range(6), AMOUNTS)
R_TABLE = '"id" "prediction"\n' + "".join(f'"{i + 1}" {i} {y}\n' for i, y in enumerate(AMOUNTS))
FRAME = pd.DataFrame({"id": range(6), "prediction": AMOUNTS})


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(PLAIN),
        parquet(prediction=[float(y) for y in AMOUNTS[::-1]], id=range(5, -1, -1), x=[[1]] * 6),
        PLAIN.replace(b",", b"\t"),
        PLAIN.replace(b",", b" , "),
        PLAIN.replace(b"\n", b"\r"),
        PLAIN.replace(b"id,prediction", b"My run\n\nID,Prediction") + b",\n",
        b"\xef\xbb\xbfsep=;\n" + PLAIN.replace(b",", b";").replace(b".", b","),
        written(range(6), ['"0,5"', '"1,25"', "1e+05", -3, 4, 5]),
        R_TABLE.encode(),
        FRAME.to_csv(sep=";").encode(),
        payload(FRAME),
        payload(FRAME.set_index("id")),
        payload(FRAME.set_index("id", drop=False)),
        payload(FRAME.set_index("id")["prediction"]),
        payload(pl.DataFrame(FRAME).to_arrow()),
    ],
    ids=lambda content: str(len(content)),
)
def test_every_form_gives_the_same_verdict(content):
    assert score_predictions(*bound(), content) == score_predictions(*bound(), PLAIN)


@pytest.mark.parametrize(
    ("classes", "spelt"),
    [
        (["0", "1"], ["0.0", "1.0"]),
        (["01", "02"], ["1", "2"]),
        ([0, 1], ["FALSE", "TRUE"]),
        (["F", "T"], ["FALSE", "TRUE"]),
        (["false", "true"], ["False", "True"]),
        ([" <=50K", " >50K"], ["<=50K", " >50K"]),
        ([" a", "a"], [" a", "a"]),
        (["", "NA"], ["", "NA"]),
        (["a", "ň"], ["  a", "n\N{COMBINING CARON}  "]),
    ],
)
def test_classes_are_found_by_any_clear_spelling(classes, spelt):
    assert is_perfect(bound(labels=classes * 3), written(range(6), spelt * 3))


DAYS = [date(2024, 2, day) for day in range(10, 16)]
MOMENTS = [datetime(2024, 2, 1, hour) for hour in range(6)]


@pytest.mark.parametrize(
    ("keys", "spelt"),
    [
        ([100000, 1, 2, 3, 4, None], ["1e+05", "TRUE", "2.0", " 3", "4", "NA"]),
        ([2**60 + i for i in range(6)], [2**60 + i for i in range(6)]),
        (["007", "NA", "a", " b", "1", "c"], ["7", "", "a ", "b", "1.0", "c"]),
        ([i / 7 for i in range(6)], [f"{i / 7:.15g}" for i in range(6)]),
        ([Decimal(f"{i}.50") for i in range(6)], [i + 0.5 for i in range(6)]),
        (DAYS, [f"{day} 00:00:00" for day in DAYS]),
        (DAYS, [f"2/{day.day}/2024" for day in DAYS]),
        (DAYS, [f"{day:%d/%m/%y}" for day in DAYS]),
        (DAYS, [f"{day:%d.%m.%Y}" for day in DAYS]),
        (MOMENTS, [f"{moment:%Y-%m-%dT%H:%M:%S}Z" for moment in MOMENTS]),
        (MOMENTS, [f"2/1/2024 {moment.hour}:00" for moment in MOMENTS]),
    ],
)
def test_keys_are_found_by_any_clear_spelling(keys, spelt):
    assert is_perfect(bound(keys), written(spelt, AMOUNTS))
    assert is_perfect(bound(keys), parquet(id=keys, prediction=map(float, AMOUNTS)))


SWAPPABLE = [date(2024, a, b) for a in (1, 2, 3) for b in (1, 2, 3) if a != b]
CLASSES = bound(labels=["F", "M"] * 3)


@pytest.mark.parametrize(
    ("task", "content", "cause"),
    [
        (bound(), written(range(6), ['"1,234"', *range(5)]), "decimal mark"),
        (bound(), written(range(6), ["1.234", *range(5)], ";"), "decimal mark"),
        (bound(), written(range(6), ["1.234", "0,5", *range(4)], ";"), "decimal mark"),
        (bound(), written(range(6), ["0,5"] * 6), "more fields"),
        (bound(), written(range(6), ["NA"] * 6), "6 predictions are not a finite"),
        (bound(), written([0, 1.4, 2, 3, 4, 5], AMOUNTS), "not in folds.csv: id=1.4"),
        (bound([*range(5), None]), written([*range(5), "x"], AMOUNTS), "not in folds.csv: id=x"),
        (bound(DAYS), written([f"{d} 12:00:00" for d in DAYS], AMOUNTS), "6 keys are not in"),
        (bound(SWAPPABLE), written([f"{d:%d/%m/%Y}" for d in SWAPPABLE], AMOUNTS), "day or the"),
        (bound(), written([0, 0, 2, 3, 4, 9], ["x"] * 6), "folds.csv.*repeated.*missing.*finite"),
        (bound(), PLAIN.replace(b"prediction", b"prediction,prediction"), "twice"),
        (bound(), PLAIN.decode().encode("utf-16"), "UTF-8"),
        (bound(), gzip.compress(PLAIN)[:-9], "gzip"),
        (bound(), parquet(id=range(6), prediction=range(6))[:-9], "Parquet"),
        (bound(), parquet(id=range(6), prediction=[[1]] * 6), "lists"),
        (bound(), parquet(id=range(6)), "lacks prediction"),
        (CLASSES, written(range(6), [0, 1] * 3), "6 predictions are not among"),
        (CLASSES, PLAIN.replace(b"prediction", b"prediction,p_0"), "probability of no class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_unclear_is_refused(task, content, cause):
    with pytest.raises(SubmissionError, match=cause):
        score_predictions(*task, content)


@pytest.mark.parametrize(("classes", "heading"), [([0, 1], "p_1.0"), (["<5", ">5 k"], "p_.5.k")])
def test_a_probability_is_found_under_a_respelt_heading(classes, heading):
    lines = "".join(f"{i};{classes[0]};0,{2 + i % 2}\n" for i in range(6))
    content = f"id;prediction;{heading}\n{lines}".encode()
    assert score_predictions(*bound(labels=classes * 3), content).metrics["auroc"] == 1


def test_a_small_file_may_not_unpack_beyond_the_limit():
    pd.DataFrame({"id": 1, "prediction": pd.Categorical(["x" * 999] * 2000)}).to_parquet(
        repeated := io.BytesIO()
    )
    for content in (
        gzip.compress(PLAIN + b" " * 1_000_000),
        PLAIN + b"\n" * 100_000,
        parquet(id=[1] * 100_000, prediction=[1] * 100_000),
        repeated.getvalue(),
    ):
        with pytest.raises(TooLargeError, match="1 MB"):
            score_predictions(*bound(), content, megabytes=1)
