"""What a part of a blueprint can promise, and how a plain module becomes a part."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from relarium.errors import RelariumError
from relarium_learner.blueprint.rows import Form, Forms, Rows


class Liftable(nn.Module):
    """A module that gives equal rows equal results, and counts an edge as often as it is told.

    If all of a network's parts are such, rows that it cannot tell apart are computed once. Any
    other module works too, and gets every row. Dropout and torch's batch norm are not liftable.
    """

    def given(self) -> Iterable[nn.Module]:
        """The modules inside it for which it cannot answer."""
        return ()


def is_liftable(module: nn.Module) -> bool:
    return isinstance(module, Liftable) and all(map(is_liftable, module.given()))


class Weighted(Liftable):
    """In `per_table`, it is also given how many rows each of its rows stands for."""


class RowWise(nn.Sequential, Liftable):
    """Modules in turn, with the promise that each is deterministic and treats rows apart."""


class Part(Liftable):
    """Works on the `Rows` of all tables at once. `forms` are those of its result."""

    def __init__(self, forms: Forms) -> None:
        super().__init__()
        self.forms = forms


class Skip(Part):
    def forward(self, rows: Rows) -> Rows:
        return rows


class PerTable(Part):
    """A plain module for each table, from tensors of [rows, columns, channels] to another."""

    def __init__(self, make: Callable[[Form], nn.Module], forms: Forms, inputs: int = 1) -> None:
        super().__init__(forms)
        self.tables = nn.ModuleDict(
            {str(table): make(form).eval() for table, form in forms.items()}
        )
        columns, channels = list(forms.columns), set()
        for table, form in forms.items():  # A trial shows what each gives.
            blank = [torch.zeros(2, form.columns, form.channels)] * inputs
            _, columns[table], found = self._call(table, blank, torch.ones(2)).shape
            channels.add(found)
        if len(channels) > 1:
            raise RelariumError("A part must give every table the same number of channels.")
        self.forms = replace(forms, columns=tuple(columns), channels=channels.pop())

    def given(self) -> Iterable[nn.Module]:
        return self.tables.values()

    def forward(self, *inputs: Rows) -> Rows:
        groups, parts = inputs[0].groups, [rows.split() for rows in inputs]
        counts = groups.weights.split_with_sizes(groups.sizes.tolist())
        results = {t: self._call(t, [part[t] for part in parts], counts[t]) for t in parts[0]}
        return Rows.join(results, groups, self.forms.columns)

    def _call(self, table: int, inputs: list[Tensor], counts: Tensor) -> Tensor:
        module = self.tables[str(table)]
        result: Tensor = (
            module(*inputs, counts) if isinstance(module, Weighted) else module(*inputs)
        )
        if result.dim() != 3 or len(result) != len(counts):
            raise misshapen(module, result, f"[{len(counts)}, columns, channels]")
        return result


def misshapen(module: nn.Module, result: Tensor, expected: str) -> RelariumError:
    return RelariumError(f"{type(module).__name__} gave {list(result.shape)}, not {expected}.")


def per_table(make: Callable[[Form], nn.Module], inputs: int = 1) -> Callable[[Forms], Part]:
    """A post-combination has two `inputs`: the rows, and their update."""
    return partial(PerTable, make, inputs=inputs)
