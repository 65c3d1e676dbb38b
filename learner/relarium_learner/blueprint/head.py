"""The head: from the last state of a seed's columns to its prediction."""

from torch import nn

from relarium_learner.blueprint.batch_norm import BatchNorm
from relarium_learner.blueprint.linear import silent_linear
from relarium_learner.blueprint.rows import Form
from relarium_learner.blueprint.size import Size

HIDDEN_CHANNELS = 64


class FlatHead(nn.Sequential):
    """A small network on all columns side by side. Untrained, it answers zero."""

    def __init__(self, form: Form, outputs: int, size: Size) -> None:
        super().__init__(nn.Flatten(), nn.Dropout(size.dropout))
        width = form.columns * form.channels
        for _ in range(size.head_layers - 1):
            self.append(nn.Linear(width, width := HIDDEN_CHANNELS))
            self.extend([BatchNorm(width), nn.GELU()] if size.head_norm else [nn.GELU()])
        self.append(silent_linear(width, outputs))
