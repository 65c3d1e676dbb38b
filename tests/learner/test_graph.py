import sqlite3

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given, settings

from relarium_learner.data import coders
from relarium_learner.data.building import fit_graph
from relarium_learner.data.coders import Scale, Vocabulary
from relarium_learner.data.geometric import edge_index, to_hetero_data
from relarium_learner.data.layout import MISSING, RARE
from relarium_learner.data.meaning import PLAIN
from tests.learner.databases import generated, refers, table, tangled
from tests.learner.schemas import databases


def pairs(children, parents, collation=None):
    """By the values of the two sides' first columns."""
    labels = {"id": range(10), "y": ["a", "b"] * 5, "up": parents["k"][:1] * 10}
    names = " ".join(children)
    database = generated(
        "t.y",
        table("t", labels, "id", refers("up", "parents", "k")),
        table("children", children, "", refers(names, "parents", names), collation=collation),
        table("parents", parents, "", collation=collation),
    )
    graph, frames = database.graph(), database.problem().read_database().frames
    link = [link.name for link in graph.layout.links].index(f"children.{'+'.join(children)}")
    senders, receivers = edge_index(graph, link).numpy()
    return sorted(
        zip(frames["children"]["k"][senders], frames["parents"]["k"][receivers], strict=True)
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(databases())
def test_edges_are_the_pairs_that_sql_joins(database):
    inputs = database.problem().read_database()
    codebook, graph = fit_graph(inputs, PLAIN, hops=8)
    edges = {
        (code.child, code.key, code.to_child): sorted(edge_index(graph, number).T.tolist())
        for number, code in enumerate(codebook.links)
    }
    sql = sqlite3.connect(":memory:")
    for name, rows in inputs.frames.items():
        sql.execute(f'CREATE TABLE "{name}" (place, {", ".join(rows.columns)})')
        marks = ", ".join("?" * (rows.width + 1))
        sql.executemany(f'INSERT INTO "{name}" VALUES ({marks})', rows.with_row_index().rows())
    for child in inputs.schema.tables:
        for key in child.foreign_keys if child.name in {t.name for t in codebook.tables} else ():
            on = " AND ".join(
                f"c.{a} = p.{b}" for a, b in zip(key.columns, key.parent_columns, strict=True)
            )
            joined = sql.execute(
                f'SELECT c.place, p.place FROM "{child.name}" c JOIN "{key.parent}" p ON {on}'
            ).fetchall()
            assert edges.get((child.name, key, False), []) == sorted(map(list, joined))
            assert edges.get((child.name, key, True), []) == sorted([p, c] for c, p in joined)


@pytest.mark.parametrize(
    ("collation", "matched"),
    [
        ("utf8mb4_general_ci", ["RENE", "René", "rene", "rene "]),
        ("utf8mb4_uca1400_as_ci", ["RENE", "rene", "rene "]),
        ("utf8mb4_bin", ["rene", "rene "]),
        ("utf8mb4_nopad_bin", ["rene"]),
    ],
)
def test_text_keys_match_by_their_collation(collation, matched):
    found = pairs({"k": ["rene", "rene ", "RENE", "René", " rene"]}, {"k": ["rene"]}, collation)
    assert found == [(child, "rene") for child in matched]


def test_keys_of_different_types_match_by_value():
    assert pairs({"k": ["2", "x", "1"]}, {"k": [1, 2]}) == [("1", 1), ("2", 2)]
    large = {"k": pl.Series([2**64 - 1, 2**60 + 1], dtype=pl.UInt64)}
    assert pairs(large, {"k": [2**60, 2**60 + 1]}) == [(2**60 + 1, 2**60 + 1)]


def test_a_key_that_is_not_unique_takes_no_room_for_its_pairs():
    rows = {"id": range(5_000), "k": [1] * 5_000, "y": ["a", "b"] * 2_500}
    graph = generated("t.y", table("t", rows, "id", refers("k", "t", "k"))).graph()
    assert graph.adjacency.spans(torch.tensor([0]), torch.tensor([7]), None)[1] == 5_000
    assert graph.bytes < 200_000


def test_every_key_that_joins_rows_gives_a_link_each_way():
    layout = tangled().graph().layout
    ends = {link.name: (link.sender, link.receiver) for link in layout.links}
    assert len(ends) == 2 * 6
    assert all(ends[f"{n}:parent"] == ends[n][::-1] for n in ends if not n.endswith(":parent"))
    assert all(shape.columns >= 1 for shape in layout.shapes)


def test_the_graph_is_valid_hetero_data():
    codebook, graph = fit_graph(tangled().problem().read_database(), PLAIN, hops=3)
    data = to_hetero_data(graph, codebook)
    assert data.validate() and len(data.edge_types) == 12
    details = next(store for store in data.node_stores if store.name == "Order Details")
    assert (details.tf.num_rows, details.tf.num_cols) == (60, 2)


def coded(fitted, values=None):
    described, rows = table("t", {"c": fitted}, "", collation="utf8mb4_general_ci")
    vocabulary = Vocabulary.of(rows["c"], described.column("c"))
    return vocabulary.codes(pl.Series(values or fitted), described.column("c")).tolist()


def test_a_value_needs_two_rows_to_have_a_code():
    assert coded(["b", "B", None, "once", "a", "a"]) == [3, 3, MISSING, RARE, 2, 2]
    assert coded([5, 5, 6, 6], [6, 7, None]) == [3, RARE, MISSING]


def test_spelling_does_not_decide_which_categories_fit(monkeypatch):
    monkeypatch.setattr(coders, "MOST_CATEGORIES", 2)
    assert coded(list("aabbzzz")) == [RARE] * 4 + [2] * 3


def test_a_multivalued_cell_has_a_code_for_each_item():
    described, rows = table("t", {"c": ["a, b", "b;a;a", "b|new", None, ""]}, "")
    vocabulary = Vocabulary.of_items(rows["c"], described.column("c"))
    codes = vocabulary.item_codes(rows["c"], described.column("c"))
    assert codes[:, :3].tolist() == [[2, 3, 0], [3, 2, 0], [3, RARE, 0], [0, 0, 0], [0, 0, 0]]


def test_numbers_are_standardised_and_outliers_compressed():
    def scores(*values):
        return Scale.of(np.array(values)).scores(np.array(values))

    np.testing.assert_allclose(scores(1.0, np.nan, 3.0), [-1, np.nan, 1], rtol=1e-6)
    assert 3 < scores(*[0.0] * 9999, 1e300).max() < 10
    assert np.isnan(scores(np.nan)).all()
    assert scores(0.0, 0.0).tolist() == [0, 0]
    assert np.isfinite(Scale.of(np.array([0, 1e-300])).scores(np.array([1e300]))).all()
