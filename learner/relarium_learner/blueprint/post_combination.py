"""Post-combinations: they join a row's own state with what the combination brought it."""

from torch import Tensor, nn

from relarium_learner.blueprint.initialisation import silent_linear
from relarium_learner.blueprint.part import Form, Liftable
from relarium_learner.kernels.norm import add_norm


class AddNorm(Liftable):
    def __init__(self, form: Form) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(form.channels)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        return add_norm(rows, update, self.norm)


class FeedForwardNorm(AddNorm):
    """A residual sum and a norm, then a feed-forward network with its own residual sum and norm."""

    def __init__(self, form: Form) -> None:
        super().__init__(form)
        self.widen = nn.Linear(form.channels, 2 * form.channels)
        self.narrow = silent_linear(2 * form.channels, form.channels)
        self.second_norm = nn.LayerNorm(form.channels)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        rows = super().forward(rows, update)
        return add_norm(rows, self.narrow(self.widen(rows).relu()), self.second_norm)


class Root(Liftable):
    """GraphSAGE's term for the row itself. Summed over the links, those terms are one."""

    def __init__(self, form: Form, channels: int) -> None:
        super().__init__()
        self.linear = nn.Linear(form.channels, channels)

    def forward(self, rows: Tensor, update: Tensor) -> Tensor:
        own: Tensor = self.linear(rows)
        return own + update
