"""Small generated databases, and the way from frames to the learner's inputs without a server."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from relarium.folds import bind_task, folds_csv
from relarium.schema import ForeignKey, Schema
from relarium.task import TaskDefinition, find_hidden, find_target
from relarium_learner.data.detection import detect
from relarium_learner.data.graph import build_graph
from relarium_learner.problem import read_problem
from tests.core.tables import describe


def refers(columns, parent, parent_columns="id"):
    return ForeignKey(columns=columns.split(), parent=parent, parent_columns=parent_columns.split())


def table(name, columns, primary_key="id", *foreign_keys, collation=None):
    rows = pl.DataFrame(columns)
    described = describe(name, rows, primary_key=primary_key.split(), foreign_keys=foreign_keys)
    collated = [column.model_copy(update={"collation": collation}) for column in described.columns]
    return described.model_copy(update={"columns": tuple(collated)}), rows


@dataclass(frozen=True)
class Generated:
    schema: Schema
    frames: dict
    task: object
    folds: bytes

    def problem(self):
        def read(described, columns):
            return self.frames[described.name][list(columns)]

        return read_problem(self.task, self.schema, self.folds, read)

    def meanings(self):
        return detect(self.problem().read_database())

    def graph(self):
        return build_graph(self.problem().read_database(), self.meanings())

    def with_labels(self, labels):
        """Other labels under the same folds."""
        target = self.task.target
        rows = self.frames[target.table].with_columns(pl.Series(target.column, labels))
        return replace(self, frames=self.frames | {target.table: rows})


def generated(target, *tables, hidden=()):
    schema = Schema(tables=[described for described, _ in tables])
    frames = {described.name: rows for described, rows in tables}
    definition = TaskDefinition(
        target=find_target(schema, target), hidden=[find_hidden(schema, text) for text in hidden]
    )
    task, answers = bind_task("d", definition, schema, frames[definition.target.table], "data")
    return Generated(schema, frames, task, folds_csv(task, answers))


def planted(kind, customers=240):
    """A customer's `y` follows from the prices of the products ordered: two hops away."""
    random = np.random.default_rng(0)
    prices = random.normal(size=400)
    products = random.integers(len(prices), size=(customers, 2))
    worth = prices[products].mean(1)
    labels = np.where(worth > 0, "high", "low") if kind == "classification" else 100 + 10 * worth
    people = {
        "id": range(customers),
        "age": random.normal(size=customers),
        "referrer": random.integers(customers, size=customers),
        "y": labels,
    }
    orders = {
        "id": range(products.size),
        "customer": np.repeat(np.arange(customers), 2),
        "product": products.ravel(),
    }
    return generated(
        "customers.y",
        table("customers", people, "id", refers("referrer", "customers")),
        table(
            "orders", orders, "id", refers("customer", "customers"), refers("product", "products")
        ),
        table("products", {"id": range(len(prices)), "price": prices}),
    )


def tangled():
    """Every kind of key and table that real databases hold, under names that torch refuses."""
    random = np.random.default_rng(1)

    def some(values, count):
        return [values[position] for position in random.integers(len(values), size=count)]

    people = {
        "id": range(30),
        "type": some(["a", "b", None], 30),
        "a.b": some([0.5, 1.5, 7.0, None], 30),
        "born": some([date(1, 1, 1), date(1990, 5, 1), date(9999, 1, 1), None], 30),
        "boss": some([*range(8), None, 99], 30),
        "club": some(["x", "y", "z"], 30),
        "y": [None, None, *random.normal(size=28)],
    }
    details = {
        "person": np.repeat(np.arange(20), 3),
        "line": np.tile(np.arange(3), 20),
        "amount": random.normal(size=60),
    }
    notes = {"person": some(range(22), 40), "line": some(range(3), 40), "word": some("pqr", 40)}
    knows = {"first": some(range(30), 50), "second": some(range(30), 50)}
    nothing = pl.DataFrame(schema={"id": pl.Int64, "person": pl.Int64, "size": pl.Float64})
    seasons = {"club": list("xxxyy"), "points": random.normal(size=5)}
    return generated(
        "a.b.y",
        table("a.b", people, "id", refers("boss", "a.b"), refers("club", "seasons", "club")),
        table("Order Details", details, "person line", refers("person", "a.b")),
        table("type", notes, "", refers("person line", "Order Details", "person line")),
        table("knows", knows, "", refers("first", "a.b"), refers("second", "a.b")),
        table("training", nothing, "id", refers("person", "a.b"), refers("id", "absent")),
        table("seasons", seasons, ""),
    )
