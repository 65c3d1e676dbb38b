"""The embedder (thesis 4.3.1): a vector for each attribute of a row."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.part import Liftable, RowWise
from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import MISSING, Shape
from relarium_learner.kernels.rows import take

SCALE = 0.1
"""Categories start close together, so that one seen in few rows adds little noise."""
PERIODS = (365.2425, 365.2425 / 2, 365.2425 / 12, 7, 7 / 2, 7 / 3, 1, 1 / 2)
"""In days: the year, the month, the week and the day, with some of their harmonics."""
FARTHEST_TIME = 5.0
"""Standard deviations."""

Columns = Callable[[Shape, int], nn.Module]
"""Makes, for a number of channels, a module from cells to [rows, some columns, channels]."""


class LinearNumbers(Liftable):
    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.slopes = _normal(SCALE, shape.numbers, channels)
        self.missing = _normal(SCALE, shape.numbers, channels)

    def forward(self, cells: Cells) -> Tensor:
        numbers = cells.numbers.unsqueeze(-1)
        known, is_missing = numbers.nan_to_num() * self.slopes, numbers.isnan()
        if numbers.is_cpu and not is_missing.any():
            return known
        return torch.addcmul(known, is_missing.to(known.dtype), self.missing)


class StackedNumbers(LinearNumbers):
    """Each channel is a copy of the value."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__(shape, channels)
        del self.slopes
        self.slopes = nn.Buffer(torch.ones(shape.numbers, channels))  # type: ignore[assignment]


class Lookup(nn.Embedding):
    """One table for the codes of several columns."""

    def __init__(self, sizes: Sequence[int], channels: int) -> None:
        super().__init__(sum(sizes), channels, _weight=SCALE * torch.randn(sum(sizes), channels))
        counts = torch.tensor(sizes)
        self.offsets = nn.Buffer(counts.cumsum(0) - counts, persistent=False)  # [columns]

    def forward(self, codes: Tensor) -> Tensor:
        """[…, columns] to […, columns, channels]"""
        return take(self.weight, (codes + self.offsets).flatten()).view(*codes.shape, -1)


class Categories(Liftable):
    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.lookup = Lookup(shape.categories, channels)

    def forward(self, cells: Cells) -> Tensor:
        vectors: Tensor = self.lookup(cells.categories)
        return vectors


class Bags(Liftable):
    """The sum of a cell's items."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.lookup = Lookup(shape.bags, channels)

    def forward(self, cells: Cells) -> Tensor:
        codes = cells.bags.mT  # [rows, items, columns]
        vectors: Tensor = self.lookup(codes) * (codes != MISSING).unsqueeze(-1)
        return vectors.sum(1)


class Timestamps(Liftable):
    """A linear map of a moment's place in time, and of its phase in each of the `PERIODS`."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.scales = nn.Buffer(torch.tensor(shape.times).T, persistent=False)  # [2, columns]
        self.periods = nn.Buffer(torch.tensor(PERIODS, dtype=torch.float64), persistent=False)
        # The phases start silent: they are many, and most of them are noise.
        self.cycles = _normal(0, len(shape.times), 2 * len(PERIODS), channels)
        self.trend = _normal(SCALE, len(shape.times), 2, channels)

    def forward(self, cells: Cells) -> Tensor:
        days = cells.times.T.unsqueeze(-1)  # [columns, rows, 1]
        means, deviations = self.scales[..., None, None]
        places = ((days - means) / deviations).clamp(-FARTHEST_TIME, FARTHEST_TIME)
        angles = (days / self.periods).frac().to(self.trend.dtype) * math.tau
        parts = [places.to(angles.dtype), days.isnan(), angles.sin() / 2, angles.cos() / 2]
        features = torch.cat(parts, dim=-1).nan_to_num()  # [columns, rows, features]
        return (features @ torch.cat([self.trend, self.cycles], dim=1)).transpose(0, 1)


class Texts(Liftable):
    """The text embeddings transcoder: a linear map of each column's sentence vector."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.transcoder = _normal(SCALE / 4, shape.texts, shape.text_channels, channels)

    def forward(self, cells: Cells) -> Tensor:
        vectors = cells.sentences[cells.texts.T].to(self.transcoder.dtype)  # [columns, rows, …]
        return (4 * vectors @ self.transcoder).transpose(0, 1)


class Degrees(Liftable):
    """One column for all of a row's numbers of neighbours."""

    def __init__(self, shape: Shape, channels: int) -> None:
        super().__init__()
        self.slopes = _normal(SCALE / max(shape.degrees, 1) ** 0.5, shape.degrees, channels)

    def forward(self, cells: Cells) -> Tensor:
        return (cells.degrees.to(self.slopes.dtype) @ self.slopes).unsqueeze(1)


class Embedder(Liftable):
    """Embeds each kind of column that the table has, and adds a vector that names the column."""

    def __init__(
        self,
        shape: Shape,
        channels: int,
        numbers: Columns = LinearNumbers,
        categories: Columns = Categories,
    ) -> None:
        super().__init__()
        kinds = [
            (numbers, shape.numbers),
            (categories, shape.categories),
            (Bags, shape.bags),
            (Timestamps, shape.times),
            (Texts, shape.texts),
            (Degrees, shape.has_structure),
        ]
        self.kinds = nn.ModuleList(make(shape, channels) for make, is_held in kinds if is_held)
        self.columns = _normal(SCALE, shape.columns, channels)

    def forward(self, cells: Cells) -> Tensor:
        parts = [kind(cells) for kind in self.kinds]
        rows: Tensor = parts[0] if len(parts) == 1 else torch.cat(parts, dim=1)
        return rows + self.columns  # [rows, columns, channels]


def followed(columns: Columns, *after: Callable[[int], nn.Module]) -> Columns:
    """The columns' embeddings, then modules that are made for the number of channels."""
    return lambda shape, channels: RowWise(columns(shape, channels), *(m(channels) for m in after))


def _normal(scale: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(scale * torch.randn(shape))
