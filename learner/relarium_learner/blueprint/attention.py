"""Attention between the columns of rows, as the pre-combination and the combination use it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from relarium_learner.blueprint.initialisation import identity_linear


class ColumnAttention(nn.Module):
    """The projections of multi-head attention, kept apart so that each can run once for a row."""

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(channels, channels)
        self.key = nn.Linear(channels, channels, bias=False)  # A bias would cancel in the softmax.
        self.value = identity_linear(channels)
        self.output = identity_linear(channels)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """Each argument is [pairs, columns, channels] and projected. The result is not."""

        def split(rows: Tensor) -> Tensor:
            return torch.unflatten(rows, -1, (self.heads, -1)).transpose(1, 2)

        by_head = scaled_dot_product_attention(split(queries), split(keys), split(values))
        return by_head.transpose(1, 2).flatten(2)
