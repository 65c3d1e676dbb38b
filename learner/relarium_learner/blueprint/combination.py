"""The combination: what the rows at one end of a link tell the rows at the other."""

from collections.abc import Callable

from torch import Tensor, nn

from relarium_learner.blueprint.attention import ColumnAttention
from relarium_learner.sampling.plan import Edges


class CrossAttention(ColumnAttention):
    """Equation 4.1: a row's columns attend to those of each neighbour.

    Rows are projected once and then gathered by edge, so a row with many edges costs no more
    projections than a row with one.
    """

    def __init__(self, channels: int, heads: int, aggregation: nn.Module) -> None:
        super().__init__(channels, heads)
        self.aggregation = aggregation

    def forward(self, receivers: Tensor, senders: Tensor, edges: Edges) -> Tensor:
        """[receivers, columns, channels], with one column if the senders have only one."""
        messages = _gather(self.value, senders, edges.senders)  # [edges, columns, channels]
        if senders.size(1) > 1:  # Attention over one key is that key's value, whoever asks.
            queries = _gather(self.query, receivers, edges.receivers)
            messages = self.attend(queries, _gather(self.key, senders, edges.senders), messages)
        update: Tensor = self.aggregation(messages, self.output, edges, len(receivers))
        return update


def _gather(projection: Callable[[Tensor], Tensor], rows: Tensor, index: Tensor) -> Tensor:
    """A link may touch few of a table's rows. Then it is cheaper to gather them first."""
    if len(index) < len(rows):
        return projection(rows.index_select(0, index))
    return projection(rows).index_select(0, index)
