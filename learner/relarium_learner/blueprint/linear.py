"""A linear layer with weights of its own for each table or link."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np
import torch
from torch import Tensor, nn

from relarium_learner.blueprint.rows import Forms, Rows
from relarium_learner.kernels.linear import Maps, linear


class Start(Enum):
    """Under random weights, what tells rows apart fades with every hop, and training is slow to
    find a signal that lies three hops away. So most layers start by passing their input along."""

    RANDOM = auto()
    ZERO = auto()
    IDENTITY = auto()
    """In its last outputs. Any before those are random."""


class Linear(nn.Module):
    """Maps each cell or, if `is_flat`, each row's cells side by side to one cell.

    `outputs` is a number of channels, or one for each key: see `Maps`.
    """

    def __init__(
        self,
        forms: Forms,
        outputs: int | Sequence[int],
        start: Start = Start.RANDOM,
        *,
        bias: bool = True,
        is_flat: bool = False,
        width: int | None = None,
    ) -> None:
        super().__init__()
        columns = np.array(forms.columns, np.int64)
        inputs = forms.channels * (columns if is_flat else np.ones_like(columns))
        widest = width or int(np.max(outputs))
        self.maps = Maps(inputs, np.asarray(outputs, np.int64) * (columns > 0), widest, bias)
        self.columns = forms.reduced().columns if is_flat else None
        self.weights = nn.Parameter(torch.zeros(sum(self.maps.sizes)))
        for key, _ in forms.items() if start is not Start.ZERO else ():
            matrix = self.matrix(key)[: inputs[key]].detach()
            matrix.uniform_(-(inputs[key] ** -0.5), inputs[key] ** -0.5)
            if start is Start.IDENTITY:
                matrix[:, -forms.channels :] = torch.eye(forms.channels)

    def matrix(self, key: int) -> Tensor:
        """[inputs, outputs], and then a row for the bias if it has one."""
        first, maps = sum(self.maps.sizes[:key]), self.maps
        shape = int(maps.inputs[key]) + maps.has_bias, int(maps.outputs[key])
        return self.weights[first : first + maps.sizes[key]].view(shape)

    def forward(self, rows: Rows) -> Rows:
        heights = rows.groups.sizes if self.columns else rows.grid.heights
        values = linear(rows.values, heights, self.maps, self.weights)
        return Rows(values, rows.groups, self.columns or rows.columns)


def silent_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
