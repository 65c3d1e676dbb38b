"""Pre-combinations: each layer's transformation of a table's rows, before links are followed."""

import math

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.batch_norm import BatchNorm
from relarium_learner.blueprint.initialisation import content_linear, identity_linear, silent_linear
from relarium_learner.blueprint.part import Form, Liftable, Weighted
from relarium_learner.blueprint.post_combination import FeedForwardNorm
from relarium_learner.kernels.attention import attend

SAMPLE_ROWS = 64


class TransformerEncoder(Liftable):
    """One block of self-attention among a row's columns. `finish` joins its result to the row."""

    def __init__(self, form: Form, heads: int, finish: nn.Module | None = None) -> None:
        super().__init__()
        self.heads = heads
        # Attention over one key is that key's value.
        self.query = nn.Linear(form.channels, form.channels) if form.columns > 1 else None
        self.content = content_linear(form.channels, has_keys=form.columns > 1)
        self.output = identity_linear(form.channels)
        self.finish = finish or FeedForwardNorm(form)

    def forward(self, rows: Tensor) -> Tensor:
        mixed = self.content(rows)
        if self.query is not None:
            mixed = attend(self.query(rows), mixed, self.heads)
        result: Tensor = self.finish(rows, self.output(mixed))
        return result


class SaintEncoder(Weighted):
    """A transformer encoder, then intersample attention: each row attends to other whole rows.

    Those are drawn from the batch in training. Prediction uses the last ones drawn, so that no seed
    depends on another. A row is first projected to one column, or wide tables would not fit.
    """

    def __init__(self, form: Form, heads: int) -> None:
        super().__init__()
        width, channels = form.columns * form.channels, form.channels
        self.encoder = TransformerEncoder(form, heads)
        self.summary = nn.Linear(width, channels)
        self.query, self.key = nn.Linear(channels, channels), nn.Linear(channels, channels)
        self.output, self.finish = silent_linear(channels, width), FeedForwardNorm(form)
        self.sample = nn.Buffer(torch.zeros(SAMPLE_ROWS, channels))

    def forward(self, rows: Tensor, counts: Tensor) -> Tensor:
        rows = self.encoder(rows)
        own = self.summary(rows.flatten(1))  # [rows, channels]
        others = self.sample
        if self.training:
            bounds = counts.cumsum(0)
            drawn = torch.rand(SAMPLE_ROWS, device=rows.device) * bounds[-1]
            others = own[torch.searchsorted(bounds, drawn).clamp(max=len(own) - 1)]
            self.sample.copy_(others.detach())
        scores = self.query(own) @ self.key(others).T / math.sqrt(own.size(1))  # [rows, others]
        result: Tensor = self.finish(rows, self.output(scores.softmax(1) @ others).view(rows.shape))
        return result


class BatchNormRelu(BatchNorm):
    def __init__(self, form: Form) -> None:
        super().__init__(form.columns * form.channels)

    def forward(self, rows: Tensor, counts: Tensor) -> Tensor:
        return super().forward(rows, counts).relu()
