"""The post-combination: joins a row's own state with what the combination brought it."""

from torch import Tensor, nn

from relarium_learner.blueprint.initialisation import silent_linear


class FeedForwardNorm(nn.Module):
    """A residual sum and a norm, then a feed-forward network with its own residual sum and norm."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first_norm = nn.LayerNorm(channels)
        self.feed_forward = nn.Sequential(
            nn.Linear(channels, 2 * channels), nn.ReLU(), silent_linear(2 * channels, channels)
        )
        self.second_norm = nn.LayerNorm(channels)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        rows = self.first_norm(rows + update)
        result: Tensor = self.second_norm(rows + self.feed_forward(rows))
        return result
