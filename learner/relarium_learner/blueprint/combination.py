"""Combinations: what the rows at one end of a link tell the rows at the other.

Each takes the link's receivers, its senders and their `Edges`, and gives one update a receiver.
Rows are projected once and then gathered by edge, so many edges cost no more projections than one.
"""

from torch import Tensor, nn

from relarium_learner.blueprint.initialisation import content_linear, identity_linear
from relarium_learner.blueprint.messages import Messages
from relarium_learner.blueprint.part import Form, Liftable
from relarium_learner.sampling.plan import Edges


class Combination(Liftable):
    reads_receivers = True
    """Otherwise it is given None for them, which saves gathering them."""

    def __init__(self, aggregation: nn.Module) -> None:
        super().__init__()
        self.aggregation = aggregation

    def aggregate(self, messages: Messages) -> Tensor:
        update: Tensor = self.aggregation(messages)
        return update


class CrossAttention(Combination):
    """Equation 4.1: a row's columns attend to those of each neighbour."""

    def __init__(self, receiver: Form, sender: Form, heads: int, aggregation: nn.Module) -> None:
        super().__init__(aggregation)
        # Attention over one key is that key's value, whoever asks.
        self.heads, self.reads_receivers = heads, sender.columns > 1
        self.query = nn.Linear(receiver.channels, sender.channels) if self.reads_receivers else None
        self.content = content_linear(sender.channels, has_keys=self.reads_receivers)
        self.output = identity_linear(sender.channels)

    def forward(self, receivers: Tensor | None, senders: Tensor, edges: Edges) -> Tensor:
        queries = None if self.query is None else self.query(receivers)
        return self.aggregate(
            Messages(edges, self.content(senders), self.output, queries, self.heads)
        )


class SageConv(Combination):
    """GraphSAGE's term for the neighbours. `Root` has the term for the row itself."""

    reads_receivers = False

    def __init__(self, sender: Form, channels: int, aggregation: nn.Module) -> None:
        super().__init__(aggregation)
        self.linear = nn.Linear(sender.channels, channels, bias=False)

    def forward(self, _: None, senders: Tensor, edges: Edges) -> Tensor:
        if len(senders) <= len(edges.totals):
            return self.aggregate(Messages(edges, self.linear(senders)))
        return self.aggregate(Messages(edges, senders, self.linear))


class AddMean(Liftable):
    """Equation 4.6, summed over the neighbours: the row itself plus the mean of their columns."""

    def __init__(self, *_: Form) -> None:
        super().__init__()

    def forward(self, receivers: Tensor, senders: Tensor, edges: Edges) -> Tensor:
        means = Messages(edges, senders.mean(1, keepdim=True)).total(edges.counts)
        return means.addcmul(receivers, edges.totals[:, None, None])
