import numpy as np
import pytest

from relarium.errors import RelariumError
from relarium_learner.data import codebook, sentences
from tests.learner.databases import generated, table
from tests.learner.test_training import run

ANIMALS = ["dog", "cat", "horse", "rabbit", "goat", "sheep", "fox", "wolf", "bear", "mouse"]
VEHICLES = ["car", "bus", "train", "truck", "tram", "van", "boat", "plane", "taxi", "ferry"]
LOOKS = ["red", "old", "small", "quick", "quiet", "heavy", "white", "slow", "large", "brown"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RELARIUM_HOME", str(tmp_path))


def things():
    names = [f"the {look} {thing}" for thing in ANIMALS + VEHICLES for look in LOOKS]
    rows = {"id": range(200), "name": names, "y": ["animal"] * 100 + ["vehicle"] * 100}
    return generated("t.y", table("t", rows))


def test_only_a_text_model_reads_the_meaning_of_unique_strings():
    assert run(things(), "dbformer-text", steps=60).verdict.metrics["accuracy"] > 0.9
    assert run(things(), "dbformer", steps=10).verdict.metrics["accuracy"] == 0.5


def test_a_string_is_embedded_once_and_not_kept_as_text(tmp_path, monkeypatch):
    model = codebook.load_settings().text_model
    first = sentences.embed(["a secret", "other", "a secret"], model)
    monkeypatch.setattr(sentences, "_load", None)
    np.testing.assert_array_equal(sentences.embed(["other", "a secret"], model), first[1:])
    assert b"secret" not in next(tmp_path.rglob("*.sqlite")).read_bytes()


def test_a_text_model_that_cannot_be_had_is_an_error(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.setenv("RELARIUM_TEXT_MODEL", str(tmp_path / "empty"))
    with pytest.raises(RelariumError, match=r"Cannot load the text model .*RELARIUM_TEXT_MODEL"):
        run(things(), "dbformer-full")


def test_too_many_strings_are_refused_with_the_column(monkeypatch):
    monkeypatch.setattr(codebook, "MOST_STRINGS", 199)
    with pytest.raises(RelariumError, match=r"200 distinct strings.*Omit t\.name"):
        run(things(), "dbformer-text")
