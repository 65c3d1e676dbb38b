"""The pre-combination: a transformation of each row by itself."""

from torch import Tensor

from relarium_learner.blueprint.attention import ColumnAttention
from relarium_learner.blueprint.post_combination import FeedForwardNorm


class TransformerEncoder(ColumnAttention):
    """One block of self-attention among a row's columns."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__(channels, heads)
        self.finish = FeedForwardNorm(channels)

    def forward(self, rows: Tensor) -> Tensor:
        mixed = self.value(rows)  # [rows, columns, channels]
        if rows.size(1) > 1:  # Attention over one key is that key's value.
            mixed = self.attend(self.query(rows), self.key(rows), mixed)
        result: Tensor = self.finish(rows, self.output(mixed))
        return result
