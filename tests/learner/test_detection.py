from datetime import date

import numpy as np

from relarium_learner.data.meaning import Meaning
from tests.learner.databases import generated, refers, table

ROWS = 60
IDS = list(range(ROWS))
LABELS = ["a", "b"] * (ROWS // 2)


def used(database, name):
    meanings = database.meanings()[name]
    return {column: meaning for column, meaning in meanings.items() if meaning.is_feature}


def test_each_kind_of_attribute_is_told_apart():
    random = np.random.default_rng(0)
    columns = {
        "id": IDS,
        "weight": random.normal(size=ROWS),
        "visits": random.integers(1000, size=ROWS),
        "born": [date(1950 + i, 1, 1) for i in IDS],
        "colour": ["red", "green", None] * 20,
        "grade": [1, 2, 3] * 20,
        "storeID": [i // 2 for i in IDS],
        "paid": [i // 2 for i in IDS],
        "name": [f"person {i}" for i in IDS],
        "serial": [f"X{i}-K" for i in IDS],
        "tags": ["a,b", "b, c", "a;c", "a,b,c", "c"] * 12,
        "place": ["Paris, France", "Rome, Italy"] * 30,
        "line": [i + 7 for i in IDS],
        "badge_number": [i * 31 for i in IDS],
        "always": [1.5] * ROWS,
        "y": LABELS,
    }
    assert used(generated("t.y", table("t", columns)), "t") == {
        **dict.fromkeys(["weight", "visits", "paid"], Meaning.NUMERICAL),
        **{"born": Meaning.TIMESTAMP, "name": Meaning.TEXT, "tags": Meaning.MULTIVALUED},
        **dict.fromkeys(["colour", "grade", "storeID", "place"], Meaning.CATEGORICAL),
    }


def test_a_target_rows_identifier_does_not_come_back_from_its_children():
    words = {"paper": np.repeat(IDS, 3), "word": [10, 200, 3000] * ROWS}
    database = generated(
        "papers.y",
        table("papers", {"id": IDS, "y": LABELS}),
        table("words", words, "paper word", refers("paper", "papers")),
    )
    assert used(database, "papers") == {}
    assert used(database, "words") == {"word": Meaning.CATEGORICAL}


def test_nor_from_the_children_of_a_parent_that_stands_for_it():
    database = generated(
        "labels.y",
        table("people", {"id": IDS}),
        table("labels", {"person": IDS, "y": LABELS}, "person", refers("person", "people")),
        table("visits", {"person": np.repeat(IDS, 3)}, "", refers("person", "people")),
    )
    assert used(database, "labels") == used(database, "visits") == {}


def test_a_foreign_key_is_at_most_a_category_even_if_its_parent_is_hidden():
    players = {"id": IDS, "team": [i // 2 for i in IDS], "card": [i * 9 for i in IDS], "y": LABELS}
    database = generated(
        "players.y",
        table("players", players, "id", refers("team", "teams"), refers("card", "absent")),
        table("teams", {"id": IDS}),
        hidden=["teams"],
    )
    assert used(database, "players") == {"team": Meaning.CATEGORICAL}


def test_the_rest_of_a_key_that_holds_the_target_is_still_a_key():
    rows = {"serial": [i * 9 for i in IDS], "y": LABELS}
    assert used(generated("t.y", table("t", rows, "serial y")), "t") == {}


def test_the_target_its_copies_and_hidden_columns_are_not_inputs():
    rows = {"id": IDS, "secret": LABELS, "y": LABELS}
    copies = {"label": LABELS, "size": np.linspace(0, 1, ROWS)}
    database = generated(
        "t.y",
        table("t", rows, "id", refers("y", "classes", "name")),
        table("classes", {"name": ["a", "b"]}, "name"),
        table("copies", copies, "", refers("label", "t", "y")),
        hidden=["t.secret"],
    )
    frames = database.problem().read_database().frames
    assert (frames["t"].columns, frames["copies"].columns) == (["id"], ["size"])
    assert database.graph().layout.links == ()


def test_a_date_inside_a_composite_key_carries_meaning():
    rows = {"serial": IDS, "since": [date(1950 + i, 1, 1) for i in IDS], "y": LABELS}
    meanings = generated("t.y", table("t", rows, "serial since")).meanings()
    assert meanings["t"] == {"serial": Meaning.KEY, "since": Meaning.TIMESTAMP}
