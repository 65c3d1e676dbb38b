"""The head: from the last state of a seed's columns to its prediction."""

from torch import Tensor, nn

from relarium_learner.blueprint.initialisation import silent_linear


class FlatHead(nn.Module):
    """A small network on all columns side by side. Untrained, it answers zero."""

    def __init__(self, columns: int, channels: int, outputs: int, dropout: float) -> None:
        super().__init__()
        first = nn.Linear(columns * channels, 2 * channels)
        last = silent_linear(2 * channels, outputs)
        self.layers = nn.Sequential(nn.Flatten(), nn.Dropout(dropout), first, nn.GELU(), last)

    def forward(self, seeds: Tensor) -> Tensor:
        outputs: Tensor = self.layers(seeds)  # [seeds, outputs]
        return outputs
