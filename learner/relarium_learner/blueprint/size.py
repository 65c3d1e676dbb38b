"""The hyperparameters that every instance of the blueprint shares."""

from dataclasses import dataclass

from relarium.errors import RelariumError


@dataclass(frozen=True)
class Size:
    channels: int = 32
    """The thesis's D."""
    heads: int = 2
    dropout: float = 0.2
    """Before the head."""
    head_layers: int = 2
    head_norm: bool = False
    """Whether a batch norm follows each hidden layer of the head."""

    def __post_init__(self) -> None:
        if min(self.channels, self.heads, self.head_layers) < 1 or self.channels % self.heads:
            raise RelariumError("Sizes are positive, and the channels a multiple of the heads.")
