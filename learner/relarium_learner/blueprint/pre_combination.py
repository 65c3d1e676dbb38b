"""Pre-combinations: each layer's transformation of a table's rows, before links are followed."""

import math
from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.batch_norm import BatchNorm
from relarium_learner.blueprint.linear import Linear, Start, silent_linear
from relarium_learner.blueprint.part import Part, PerTable, Weighted
from relarium_learner.blueprint.post_combination import FeedForwardNorm
from relarium_learner.blueprint.rows import Form, Forms, Rows
from relarium_learner.kernels.attention import Pairs, attend
from relarium_learner.sampling.numbering import pick

SAMPLE_ROWS = 64


class TransformerEncoder(Part):
    """One block of self-attention among a row's columns. `finish` joins its result to the row."""

    def __init__(
        self, forms: Forms, heads: int, finish: Callable[[Forms], Part] = FeedForwardNorm
    ) -> None:
        super().__init__(forms)
        self.heads, channels = heads, forms.channels
        # Queries, keys and values, or for one column the values alone.
        outputs = [channels if columns == 1 else 3 * channels for columns in forms.columns]
        self.content = Linear(forms, outputs, Start.IDENTITY, width=3 * channels)
        self.output = Linear(forms, channels, Start.IDENTITY, bias=False)
        self.finish = finish(forms)

    def given(self) -> Iterable[nn.Module]:
        return [self.finish]

    def forward(self, rows: Rows) -> Rows:
        grid, contents = rows.grid, self.content(rows).values
        own = grid.firsts
        pairs = Pairs(rows.groups.sizes, grid.lengths, grid.lengths, own, own, own, None, grid.size)
        mixed = attend(contents, contents, self.forms.channels, self.heads, pairs)
        result: Rows = self.finish(rows, self.output(rows.holding(mixed)))
        return result


class IntersampleAttention(Weighted):
    """Each row of a table attends to other whole rows.

    Those are drawn from the batch in training. Prediction uses the last ones drawn, so that no seed
    depends on another. A row is first projected to one column, or wide tables would not fit.
    """

    def __init__(self, form: Form) -> None:
        super().__init__()
        width, channels = form.columns * form.channels, form.channels
        self.summary, self.output = nn.Linear(width, channels), silent_linear(channels, width)
        self.query, self.key = nn.Linear(channels, channels), nn.Linear(channels, channels)
        self.sample: Tensor = nn.Buffer(torch.zeros(SAMPLE_ROWS, channels))

    def forward(self, rows: Tensor, counts: Tensor) -> Tensor:
        own, others = self.summary(rows.flatten(1)), self.sample  # [rows, channels]
        if self.training:
            bounds = counts.cumsum(0)
            drawn = torch.rand(SAMPLE_ROWS, device=rows.device) * bounds[-1]
            others = pick(own, torch.searchsorted(bounds, drawn).clamp(max=len(own) - 1))
            self.sample.copy_(others.detach())
        scores = self.query(own) @ self.key(others).T / math.sqrt(own.size(1))  # [rows, others]
        result: Tensor = self.output(scores.softmax(1) @ others).view(rows.shape)
        return result


class SaintEncoder(TransformerEncoder):
    """A transformer encoder, then a second block with intersample attention."""

    def __init__(self, forms: Forms, heads: int) -> None:
        super().__init__(forms, heads)
        self.intersample, self.last = PerTable(IntersampleAttention, forms), FeedForwardNorm(forms)

    def forward(self, rows: Rows) -> Rows:
        rows = super().forward(rows)
        result: Rows = self.last(rows, self.intersample(rows))
        return result


class BatchNormRelu(Part):
    """Each column of each table has statistics of its own, as in a flattened row."""

    def __init__(self, forms: Forms) -> None:
        super().__init__(forms)
        self.norm = BatchNorm(forms.channels, sum(forms.columns), has_relu=True)

    def forward(self, rows: Rows) -> Rows:
        counts = pick(rows.groups.weights, rows.grid.rows)
        return rows.holding(self.norm(rows.values, counts, rows.grid.slots))
