"""Tabular models as parts of a blueprint (thesis 4.3.3), on PyTorch Frame's layers."""

import torch
from torch import Tensor, nn
from torch_frame.nn import TabTransformerConv, TromptConv, TromptDecoder
from torch_frame.nn.models.tabnet import FeatureTransformer, GLUBlock

from relarium_learner.blueprint.batch_norm import BatchNorm
from relarium_learner.blueprint.linear import silent_linear
from relarium_learner.blueprint.part import Liftable, Weighted
from relarium_learner.blueprint.rows import Form

PROMPTS = 4
DECISIONS = 2
RELAXATION = 1.3
"""TabNet's gamma: how freely a later decision may use a feature again."""


class TromptEncoder(Liftable):
    """Rectifies the numbers and norms every cell, then makes one column for each prompt."""

    def __init__(self, form: Form) -> None:
        super().__init__()
        self.sizes, self.norm = (
            [form.numbers, form.columns - form.numbers],
            nn.LayerNorm(form.channels),
        )
        self.cell = TromptConv(form.channels, form.columns, PROMPTS)
        self.prompts = nn.Parameter(0.01 * torch.randn(PROMPTS, form.channels))

    def forward(self, rows: Tensor) -> Tensor:
        numbers, others = rows.split_with_sizes(self.sizes, dim=1)
        rows = self.norm(torch.cat([numbers.relu(), others], dim=1))
        prompted: Tensor = self.cell(rows, self.prompts.expand(len(rows), -1, -1))
        return prompted  # [rows, prompts, channels]


def trompt_decoder(form: Form, outputs: int) -> nn.Module:
    decoder: nn.Module = TromptDecoder(form.channels, outputs, form.columns)
    decoder.set_submodule("mlp.3", silent_linear(form.channels, outputs))
    return decoder


class TabNetEncoder(Weighted):
    """Decisions in turn, each on the features that the one before chose. It gives one column."""

    def __init__(self, form: Form) -> None:
        super().__init__()
        width, channels = form.columns * form.channels, form.channels
        shared = GLUBlock(width, 2 * channels, num_glu_layers=1, no_first_residual=True)
        self.norm = BatchNorm(width)
        self.features = nn.ModuleList(
            FeatureTransformer(width, 2 * channels, 1, shared) for _ in range(DECISIONS + 1)
        )
        # PyTorch Frame's attentive transformer has a batch norm that takes no counts.
        self.masks = nn.ModuleList(nn.Linear(channels, width, bias=False) for _ in range(DECISIONS))
        self.mask_norms = nn.ModuleList(BatchNorm(width) for _ in range(DECISIONS))

    def forward(self, rows: Tensor, counts: Tensor) -> Tensor:
        inputs = self.norm(rows.flatten(1), counts)  # [rows, width]
        _, attention = self.features[0](inputs).chunk(2, dim=1)
        prior, decisions = torch.ones_like(inputs), []
        for step in range(DECISIONS):
            mask = (prior * self.mask_norms[step](self.masks[step](attention), counts)).softmax(1)
            # A mask sums to one, which would shrink a wide row to nothing.
            chosen = inputs * mask * inputs.size(1)
            decision, attention = self.features[step + 1](chosen).chunk(2, dim=1)
            decisions.append(decision.relu())
            prior = prior * (RELAXATION - mask)
        return torch.stack(decisions).sum(0).unsqueeze(1)


class TabTransformerEncoder(Liftable):
    """A transformer block for the columns that are not numerical.

    Numbers are standardised already, and a layer norm over copies of one value would erase it. So
    they get only the norm's scale and shift.
    """

    def __init__(self, form: Form, heads: int) -> None:
        super().__init__()
        self.sizes = [form.numbers, form.columns - form.numbers]
        self.block = TabTransformerConv(form.channels, heads) if self.sizes[1] else None
        self.scale = nn.Parameter(torch.randn(form.numbers, form.channels) / 2)
        self.shift = nn.Parameter(torch.zeros(form.numbers, form.channels))

    def forward(self, rows: Tensor) -> Tensor:
        numbers, others = rows.split_with_sizes(self.sizes, dim=1)
        if self.block is not None:
            others = others + self.block(others)
        return torch.cat([torch.addcmul(self.shift, numbers, self.scale), others], dim=1)
