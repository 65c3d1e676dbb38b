"""Reaches a frame's columns by position, since Polars takes names such as `*` for patterns."""

from collections.abc import Mapping
from typing import Any

import polars as pl

Frames = Mapping[str, pl.LazyFrame]


def column(rows: pl.LazyFrame, name: str) -> pl.Expr:
    return pl.nth(rows.collect_schema().names().index(name))


def named(rows: pl.LazyFrame, names: list[str]) -> pl.LazyFrame:
    return rows.select(pl.nth(at).alias(name) for at, name in enumerate(names))


def measured(rows: pl.LazyFrame, *aggregates: pl.Expr) -> tuple[Any, ...]:
    """The value of each aggregate, from one streaming pass."""
    if not aggregates:
        return ()
    numbered = (aggregate.alias(str(at)) for at, aggregate in enumerate(aggregates))
    return rows.select(numbered).collect(engine="streaming").row(0)


def holds(rows: pl.LazyFrame, condition: pl.Expr) -> bool:
    """Whether the condition is false in no row."""
    return bool(measured(rows, condition.all())[0])
