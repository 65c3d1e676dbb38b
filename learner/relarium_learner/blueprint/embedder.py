"""The embedder (thesis 4.3.1): a vector for each attribute of a row.

Each is a sum of learned vectors, weighted by features or chosen by codes. So every kind of column
is embedded for all tables in one call.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.part import Liftable, Part
from relarium_learner.blueprint.rows import Forms, Rows
from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import MISSING, MOST_ITEMS, Shape
from relarium_learner.kernels.rows import pool, take
from relarium_learner.sampling.groups import Groups
from relarium_learner.sampling.numbering import pick

SCALE = 0.1
"""Categories start close together, so that one seen in few rows adds little noise."""
PERIODS = (365.2425, 365.2425 / 2, 365.2425 / 12, 7, 7 / 2, 7 / 3, 1, 1 / 2)
"""In days: the year, the month, the week and the day, with some of their harmonics."""
FARTHEST_TIME = 5.0
"""Standard deviations."""

Shapes = Sequence[Shape | None]
"""By table. None for one that the network does not read."""


class Terms(Liftable, ABC):
    """Adds one kind of column to the rows. `columns` lists, by table, where each term goes."""

    def __init__(self, shapes: Shapes, columns: Callable[[Shape], Iterable[int]]) -> None:
        super().__init__()
        listed = [[*columns(shape)] if shape else [] for shape in shapes]
        self.terms = tuple(map(len, listed))
        self.columns = _constant([column for table in listed for column in table])  # [slots]

    @abstractmethod
    def read(self, table: int, cells: Cells) -> Tensor:
        """[rows, terms]"""

    @abstractmethod
    def choose(self, read: Tensor, slots: Tensor) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """Vectors, and each term's place among those and its weight."""

    def forward(self, rows: Rows, cells: dict[int, Cells]) -> Rows:
        if not (read := [self.read(t, one).flatten() for t, one in cells.items() if self.terms[t]]):
            return rows
        terms = rows.groups.grid(self.terms)
        receivers = pick(rows.grid.firsts, terms.rows).add_(pick(self.columns, terms.slots))
        return rows.holding(
            pool(rows.values, receivers, *self.choose(torch.cat(read), terms.slots))
        )


class Features(Terms):
    """Each term has a slope, and another vector for NULL."""

    def __init__(
        self, shapes: Shapes, columns: Callable[[Shape], Iterable[int]], channels: int
    ) -> None:
        super().__init__(shapes, columns)
        self.vectors = nn.Parameter(SCALE * torch.randn(len(self.columns), 2, channels))

    def choose(self, read: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        weights = read.nan_to_num(1).to(self.vectors.dtype)
        return self.vectors.flatten(0, 1), read.isnan().add(slots, alpha=2), weights


class LinearNumbers(Features):
    def __init__(self, shapes: Shapes, channels: int) -> None:
        super().__init__(shapes, lambda shape: range(shape.numbers), channels)

    def read(self, table: int, cells: Cells) -> Tensor:
        return cells.numbers


class StackedNumbers(LinearNumbers):
    """Each channel is a copy of the value. Only the vector of NULL is learned."""

    def choose(self, read: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        vectors, senders, weights = super().choose(read, slots)
        slopes = torch.arange(0, len(vectors), 2, device=vectors.device)
        return vectors.index_fill(0, slopes, 1), senders, weights


class Degrees(Features):
    """One column, the last, for all of a row's numbers of neighbours."""

    def __init__(self, shapes: Shapes, channels: int) -> None:
        super().__init__(shapes, lambda shape: [shape.columns - 1] * shape.degrees, channels)
        scales = [terms**-0.5 for terms in self.terms for _ in range(terms)]
        self.vectors.data *= torch.tensor(scales)[:, None, None]

    def read(self, table: int, cells: Cells) -> Tensor:
        return cells.degrees


class Timestamps(Features):
    """A linear map of a moment's place in time, and of its phase in each of the `PERIODS`."""

    def __init__(self, shapes: Shapes, channels: int) -> None:
        each = 1 + 2 * len(PERIODS)
        super().__init__(shapes, lambda s: _repeat(_after(s, 3, len(s.times)), each), channels)
        # The phases start silent: they are many, and most of them are noise.
        self.vectors.data.view(-1, each, 2, channels)[:, 1:] = 0
        scales = [scale for shape in shapes if shape for scale in shape.times]
        self.scales = _constant(scales, torch.float64)  # [columns, 2]
        self.periods = _constant(PERIODS, torch.float64)
        self.firsts = [0, *accumulate(terms // each for terms in self.terms)]

    def read(self, table: int, cells: Cells) -> Tensor:
        means, deviations = self.scales[self.firsts[table] : self.firsts[table + 1]].T
        places = ((cells.times - means) / deviations).clamp(-FARTHEST_TIME, FARTHEST_TIME)
        angles = (cells.times.unsqueeze(2) / self.periods).frac().float() * math.tau
        phases = torch.cat([angles.sin(), angles.cos()], dim=2).nan_to_num() / 2
        return torch.cat([places.float().unsqueeze(2), phases], dim=2)


class Categories(Terms):
    """A multi-valued cell is the sum of its items."""

    def __init__(self, shapes: Shapes, channels: int) -> None:
        def columns(shape: Shape) -> list[int]:
            bags = _repeat(_after(shape, 2, len(shape.bags)), MOST_ITEMS)
            return [*_after(shape, 1, len(shape.categories)), *bags]

        super().__init__(shapes, columns)
        codes, offsets, is_item = 0, list[int](), list[bool]()
        for shape in filter(None, shapes):
            for place, size in enumerate([*shape.categories, *shape.bags]):
                terms = MOST_ITEMS if place >= len(shape.categories) else 1
                offsets, is_item = offsets + [codes] * terms, is_item + [terms > 1] * terms
                codes += size
        self.lookup = nn.Embedding(codes, channels, _weight=SCALE * torch.randn(codes, channels))
        self.offsets, self.has_items = _constant(offsets), any(is_item)  # [slots]
        self.is_item = _constant(is_item, torch.bool)

    def read(self, table: int, cells: Cells) -> Tensor:
        if not cells.bags.numel():
            return cells.categories
        return torch.cat([cells.categories, cells.bags.flatten(1)], dim=1)

    def choose(self, read: Tensor, slots: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        vectors, weights = self.lookup.weight, None
        if self.has_items:
            weights = (~pick(self.is_item, slots) | (read != MISSING)).to(vectors.dtype)
        return vectors, pick(self.offsets, slots).add_(read), weights


class Texts(Terms):
    """The text embeddings transcoder: a linear map of each column's sentence vector."""

    def __init__(self, shapes: Shapes, channels: int) -> None:
        super().__init__(shapes, lambda shape: _after(shape, 4, shape.texts))
        self.channels = channels
        self.transcoders = nn.ParameterDict(
            {
                str(table): SCALE / 4 * torch.randn(shape.texts, shape.text_channels, channels)
                for table, shape in enumerate(shapes)
                if shape and shape.texts
            }
        )

    def read(self, table: int, cells: Cells) -> Tensor:
        transcoder: Tensor = self.transcoders[str(table)]
        # A sentence vector has a length of one, so its weights would learn slowly unscaled.
        vectors = 4 * cells.sentences[cells.texts.T].to(transcoder.dtype)  # [columns, rows, …]
        return (vectors @ transcoder).transpose(0, 1)

    def choose(self, read: Tensor, slots: Tensor) -> tuple[Tensor, None, None]:
        return read.view(-1, self.channels), None, None


class Embedder(Part):
    """A vector that names each column, plus the terms of each kind."""

    def __init__(
        self, shapes: Shapes, channels: int, numbers: Callable[[Shapes, int], Terms] = LinearNumbers
    ) -> None:
        columns = tuple(shape.columns if shape else 0 for shape in shapes)
        super().__init__(Forms(columns, channels, tuple(s.numbers if s else 0 for s in shapes)))
        self.names = nn.Parameter(SCALE * torch.randn(sum(columns), channels))
        kinds = [
            make(shapes, channels) for make in (numbers, Categories, Timestamps, Texts, Degrees)
        ]
        self.kinds = nn.ModuleList(kind for kind in kinds if any(kind.terms))

    def forward(self, cells: dict[int, Cells], groups: Groups) -> Rows:
        columns = self.forms.columns
        rows = Rows(take(self.names, groups.grid(columns).slots), groups, columns)
        for kind in self.kinds:
            rows = kind(rows, cells)
        return rows


def _after(shape: Shape, kinds: int, count: int) -> range:
    """The columns that follow so many kinds."""
    first = sum([shape.numbers, len(shape.categories), len(shape.bags), len(shape.times)][:kinds])
    return range(first, first + count)


def _repeat(columns: range, times: int) -> list[int]:
    return [column for column in columns for _ in range(times)]


def _constant(values: Sequence[object], dtype: torch.dtype = torch.long) -> Tensor:
    return nn.Buffer(torch.tensor(values, dtype=dtype), persistent=False)
