import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from torch_frame import stype

from relarium.schema import Schema
from relarium_learner.data import encoding, joins
from relarium_learner.data.detection import Meaning
from relarium_learner.data.encoding import MISSING, RARE, encode_table, standardised
from relarium_learner.problem import Database
from tests.learner.databases import refers, table, tangled


def pairs(children, parents, collation=None):
    """Joins two tables on all their columns."""
    names = " ".join(pl.DataFrame(children).columns)
    child, child_rows = table("c", children, "", refers(names, "p", names), collation=collation)
    parent, parent_rows = table("p", parents, "", collation=collation)
    schema = Schema(tables=[child, parent])
    database = Database(schema, schema, {"c": child_rows, "p": parent_rows}, "c")
    return sorted(zip(*joins.join(database, child, child.foreign_keys[0]), strict=True))


KEYS = st.lists(st.tuples(st.none() | st.integers(0, 2), st.none() | st.sampled_from("ab")))


@given(KEYS, KEYS)
def test_a_join_gives_the_pairs_that_sql_would(children, parents):
    def frame(rows):
        return pl.DataFrame(rows, schema={"n": pl.Int64, "s": pl.String}, orient="row")

    assert pairs(frame(children), frame(parents)) == [
        (i, j)
        for i, child in enumerate(children)
        for j, parent in enumerate(parents)
        if child == parent and None not in child
    ]


@pytest.mark.parametrize(
    ("collation", "matched"),
    [
        ("utf8mb4_general_ci", [0, 1, 2, 3]),
        ("utf8mb4_uca1400_as_ci", [0, 1, 2]),
        ("utf8mb4_bin", [0, 1]),
        ("utf8mb4_nopad_bin", [0]),
    ],
)
def test_text_keys_match_by_their_collation(collation, matched):
    found = pairs({"k": ["rene", "rene ", "RENE", "René", " rene"]}, {"k": ["rene"]}, collation)
    assert found == [(child, 0) for child in matched]


def test_keys_of_different_types_match_by_value():
    assert pairs({"k": ["2", "x", "1"]}, {"k": [1, 2]}) == [(0, 1), (2, 0)]
    large = {"k": pl.Series([2**64 - 1, 2**60 + 1], dtype=pl.UInt64)}
    assert pairs(large, {"k": [2**60, 2**60 + 1]}) == [(1, 1)]


def test_a_key_to_a_column_that_is_not_unique_is_bounded(monkeypatch):
    monkeypatch.setattr(joins, "MOST_PAIRS", 300)
    found = pairs({"k": [1] * 100}, {"k": [1] * 50})
    assert len(set(found)) == 300
    assert np.bincount([child for child, _ in found]).tolist() == [3] * 100
    assert len({parent for _, parent in found}) > 40


def test_every_key_gives_a_link_each_way():
    graph = tangled().graph()
    assert len(graph.links) == 2 * 6
    for up, down in zip(graph.links[::2], graph.links[1::2], strict=True):
        assert (up.sender, up.receiver) == (down.receiver, down.sender)
        edges = graph.data[up.edge_type].edge_index
        assert edges.flip(0).equal(graph.data[down.edge_type].edge_index)
    assert all(shape.columns >= 1 for shape in graph.shapes.values())


def codes(values):
    described, rows = table("t", {"c": values}, "", collation="utf8mb4_general_ci")
    encoded = encode_table(described, rows, {"c": Meaning.CATEGORICAL})
    return encoded.frame.feat_dict[stype.categorical][:, 0].tolist(), encoded.cardinalities


def test_a_value_needs_two_rows_to_have_a_code():
    assert codes(["b", "B", None, "once", "a", "a"]) == ([3, 3, MISSING, RARE, 2, 2], (4,))


def test_spelling_does_not_decide_which_categories_fit(monkeypatch):
    monkeypatch.setattr(encoding, "MOST_CATEGORIES", 2)
    assert codes(list("aabbzzz"))[0] == [RARE] * 4 + [2] * 3


def test_numbers_are_standardised_and_outliers_compressed():
    scores = standardised(np.array([1.0, np.nan, 3.0]))
    np.testing.assert_allclose(scores, [-1, np.nan, 1], rtol=1e-6)
    assert 3 < standardised(np.array([0.0] * 9999 + [1e300])).max() < 10
    assert np.isnan(standardised(np.array([np.nan]))).all()
    assert standardised(np.zeros(2)).tolist() == [0, 0]
