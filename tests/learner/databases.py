"""Small generated databases, and the way from frames to the learner's inputs without a server."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from relarium.folds import bind_task, folds_csv, row_folds
from relarium.schema import ForeignKey, Schema
from relarium.task import TaskDefinition, find_hidden, find_target
from relarium_learner.data.building import fit_graph
from relarium_learner.data.detection import detect
from relarium_learner.data.meaning import PLAIN, Meaning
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

    def graph(self, hops=8):
        return fit_graph(self.problem().read_database(), PLAIN | {Meaning.TIMESTAMP}, hops)[1]

    def folds_of_rows(self):
        """In the order of the target's frame here, which is not the learner's."""
        return row_folds(self.task, self.frames[self.task.target.table], self.folds)

    def with_labels(self, labels):
        """Other labels under the same folds."""
        target = self.task.target
        rows = self.frames[target.table].with_columns(pl.Series(target.column, labels))
        return replace(self, frames=self.frames | {target.table: rows})


def generated(target, *tables, hidden=(), times=None, group=None):
    schema = Schema(tables=[described for described, _ in tables])
    frames = {described.name: rows for described, rows in tables}
    definition = TaskDefinition(
        target=find_target(schema, target),
        hidden=[find_hidden(schema, text) for text in hidden],
        split="temporal" if times else "grouped" if group else "random",
        group=group,
        times=times or {},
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
        "tags": some(["p,q", "q;r", "p | r", "r,q,p", "p", None], 30),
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


def shop(sales=300):
    """A temporal task. A sale's `y` is the size of its customer's latest visit before it."""
    random = np.random.default_rng(2)

    def days(numbers):
        return [date(2020, 1, 1) + timedelta(int(number)) for number in numbers]

    times = random.permutation(2 * sales) * 3
    visits = {
        "id": range(2 * sales),
        "customer": random.integers(sales // 2, size=2 * sales),
        "day": days(times),
        "left": days(times + random.integers(200, size=2 * sales)),
        "size": random.normal(size=2 * sales),
        "kind": random.choice(list("abc"), 2 * sales),
    }
    followed = random.permutation(2 * sales)[:sales]
    sold = {
        "id": range(sales),
        "customer": visits["customer"][followed],
        "day": days(times[followed] + 1),
        "y": visits["size"][followed],
    }
    notes = {"visit": random.integers(2 * sales, size=sales), "mood": random.normal(size=sales)}
    return generated(
        "sales.y",
        table("sales", sold, "id", refers("customer", "customers")),
        table("customers", {"id": range(sales // 2), "age": random.normal(size=sales // 2)}),
        table("visits", visits, "id", refers("customer", "customers")),
        table("notes", notes, "", refers("visit", "visits")),
        times={"sales": "day", "visits": "day"},
    )


def alike():
    """Few distinct values and shapes, so that lifting merges most rows."""
    random = np.random.default_rng(3)
    atoms = {
        "id": range(200),
        "molecule": random.integers(40, size=200),
        "element": random.choice(list("cch"), 200),
        "charge": random.choice([0.5, 1.5], 200),
    }
    bonds = {"first": random.integers(200, size=150), "second": random.integers(200, size=150)}
    return generated(
        "molecules.y",
        table("molecules", {"id": range(40), "y": ["a", "b"] * 20}),
        table("atoms", atoms, "id", refers("molecule", "molecules")),
        table("bonds", bonds, "", refers("first", "atoms"), refers("second", "atoms")),
    )


def cited(kind="classification", papers=300, wordy=True):
    """Papers mostly cite their own topic and, if `wordy`, favour its words. They have no column."""
    random = np.random.default_rng(4)
    topics = np.arange(papers) % 3
    citing = np.repeat(np.arange(papers), 3)
    same = random.integers(papers // 3, size=len(citing)) * 3 + topics[citing]
    cites = {
        "citing": citing,
        "cited": np.where(random.random(len(citing)) < 0.9, same, citing[::-1]),
    }
    using = np.repeat(np.arange(papers), 4)
    words = random.integers(150, size=len(using)) + 100 * topics[using] * wordy
    labels = np.array(list("abc"))[topics] if kind == "classification" else topics * 1.5
    return generated(
        "papers.y",
        table("papers", {"id": range(papers), "y": labels}),
        table("cites", cites, "", refers("citing", "papers"), refers("cited", "papers")),
        table(
            "uses",
            {"paper": using, "word": [f"w{w}" for w in words]},
            "",
            refers("paper", "papers"),
        ),
    )
