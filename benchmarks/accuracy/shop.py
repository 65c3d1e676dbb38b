"""A generated database of any size: customers, their orders, the orders' lines, and products."""

import numpy as np
import polars as pl

from relarium.schema import Column, ForeignKey, Kind, Schema, Table
from relarium_learner.problem import EVERY_LABEL, Database, Split

SHARES = {"customers": 0.02, "orders": 0.1, "lines": 0.878, "products": 0.002}
PARENTS = {"customer": "customers", "order": "orders", "product": "products"}
KINDS = {pl.Int64: Kind.INTEGER, pl.Float64: Kind.FLOAT, pl.String: Kind.TEXT, pl.Date: Kind.DATE}
FIRST_DAY, DAYS = 18_000, 1_500


def make_shop(rows: int) -> tuple[Database, Split]:
    """The label of a customer follows from that customer's orders."""
    random = np.random.default_rng(0)
    size = {table: max(2, round(share * rows)) for table, share in SHARES.items()}

    def integers(table: str, end: int) -> pl.Series:
        return pl.Series(random.integers(end, size=size[table]))

    def amounts(table: str) -> pl.Series:
        return pl.Series(random.lognormal(3, 1, size[table]).round(2))

    def names(table: str, count: int) -> pl.Series:
        return "kind" + integers(table, count).cast(pl.String)

    def dates(table: str) -> pl.Series:
        return (FIRST_DAY + integers(table, DAYS)).cast(pl.Date)

    columns = {
        "customers": {
            "age": 18 + integers("customers", 70),
            "region": names("customers", 12),
            "joined": dates("customers"),
        },
        "orders": {
            "customer": integers("orders", size["customers"]),
            "freight": amounts("orders"),
            "channel": names("orders", 4),
            "placed": dates("orders"),
        },
        "lines": {
            "order": integers("lines", size["orders"]),
            "product": integers("lines", size["products"]),
            "quantity": 1 + integers("lines", 20),
            "price": amounts("lines"),
            "status": names("lines", 3),
            "shipped": dates("lines"),
        },
        "products": {"weight": amounts("products"), "department": names("products", 20)},
    }
    frames = {t: pl.DataFrame({"id": np.arange(size[t]), **own}) for t, own in columns.items()}
    schema = Schema(tables=tuple(_describe(table, frame) for table, frame in frames.items()))
    orders, every = frames["orders"], np.arange(size["customers"])
    freight = np.bincount(orders["customer"], orders["freight"], len(every))
    split = Split(EVERY_LABEL, every, random.normal(freight, 20), (), every[:0])
    return Database(schema, schema, frames, "customers"), split


def _describe(name: str, frame: pl.DataFrame) -> Table:
    kinds = {column: KINDS[type(dtype)] for column, dtype in frame.schema.items()}
    return Table(
        name=name,
        columns=tuple(Column(name=c, sql_type=kind.value, kind=kind) for c, kind in kinds.items()),
        primary_key=("id",),
        foreign_keys=tuple(
            ForeignKey(columns=(column,), parent=parent, parent_columns=("id",))
            for column, parent in PARENTS.items()
            if column in kinds
        ),
        rows=len(frame),
    )
