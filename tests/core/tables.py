"""Tasks on frames, with no database."""

import polars as pl

from relarium.folds import bind_task
from relarium.schema import Column, Kind, Schema, Table
from relarium.task import Target, TaskDefinition


def describe(name, rows, **keys):
    kinds = {pl.Int64: Kind.INTEGER, pl.Float64: Kind.FLOAT, pl.Date: Kind.DATE}
    columns = [
        Column(name=column, sql_type="", kind=kinds.get(dtype.base_type(), Kind.TEXT))
        for column, dtype in rows.schema.items()
    ]
    return Table(name=name, columns=columns, **keys)


def task_on(rows, primary_key=("id",), **options):
    """The task of predicting `y`, and its answers."""
    schema = Schema(tables=[describe("t", rows, primary_key=primary_key)])
    definition = TaskDefinition(target=Target(table="t", column="y"), **options)
    return bind_task("d", definition, schema, rows, "data")
