"""What a part of a blueprint is told about its rows, and what it can promise in return."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor, nn


@dataclass(frozen=True)
class Form:
    """Rows are [rows, columns, channels] throughout. A reduced model has one column."""

    columns: int
    channels: int
    numbers: int
    """How many of the table's leading embedded columns are numerical."""

    def after(self, rows: Tensor) -> Self:
        return type(self)(rows.size(1), rows.size(2), self.numbers)


class Liftable(nn.Module):
    """A part that gives equal rows equal results, and counts an edge `Edges.counts` times.

    If all of a network's parts are such, rows that it cannot tell apart are computed once. Any
    other module works too, and gets every row. Dropout and batch norm are not liftable.
    """


class Weighted(Liftable):
    """A transformation that looks across rows. It is called with how many each one stands for."""


class RowWise(nn.Sequential, Liftable):
    """Modules in turn, with the promise that each is deterministic and treats rows apart."""


def transform(module: nn.Module, rows: Tensor, counts: Tensor) -> Tensor:
    result: Tensor = module(rows, counts) if isinstance(module, Weighted) else module(rows)
    return result


def skip(_: Form) -> nn.Module:
    return RowWise()
