"""Assembles a blueprint's parts for one graph, and runs them by a plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from torch import Tensor, nn

from relarium_learner.blueprint.aggregation import SumOfLinks
from relarium_learner.blueprint.combination import Combination
from relarium_learner.blueprint.embedder import Shapes
from relarium_learner.blueprint.part import Part, Skip, is_liftable
from relarium_learner.blueprint.post_combination import AddNorm
from relarium_learner.blueprint.rows import Form, Forms, Rows
from relarium_learner.data.layout import Layout
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.kernels.rows import take, take_each
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.numbering import pick
from relarium_learner.sampling.plan import LayerPlan, Plan, make_plan


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """How to make each part (thesis 4.2.1). Each table, link and layer gets weights of its own."""

    embedder: Callable[[Shapes], Part]
    """(each table's `Cells`, their `Groups`) to `Rows`."""
    post_embedder: Callable[[Forms], Part] = Skip
    """Rows to rows."""
    pre_combination: Callable[[Forms], Part] = Skip
    """Rows to rows."""
    combination: Callable[[Forms, Forms], Combination] | None = None
    """(receivers, senders, `Edges`) to an update of each receiver. With None, no layers."""
    link_aggregation: Callable[[Forms, list[int | None]], Part] = SumOfLinks
    """Also made for each link's receiving table. (updates, `LayerPlan`) to one for each row."""
    post_combination: Callable[[Forms], Part] = AddNorm
    """(rows, update) to rows."""
    head: Callable[[Form, int], nn.Module]
    """Made for a number of outputs. [seeds, columns, channels] to [seeds, outputs]."""
    meanings: frozenset[Meaning] = PLAIN
    """The columns that the embedder is given."""
    is_averaging: bool = False
    """Whether half of a row's neighbours give about the same update as all, unlike in a sum."""


class Layer(nn.Module):
    """Holds weights only for the tables and links that can reach a seed in the hops left."""

    def __init__(self, blueprint: Blueprint, layout: Layout, hops_left: int, forms: Forms) -> None:
        super().__init__()
        assert blueprint.combination is not None
        near = layout.within(hops_left - 1)
        receivers = [link.receiver if link.receiver in near else None for link in layout.links]
        senders = [link.sender if link.receiver in near else None for link in layout.links]
        self.pre_combination = blueprint.pre_combination(forms)
        forms = self.pre_combination.forms
        self._kept = forms.of(
            [table if table in near else None for table in range(len(layout.shapes))]
        )
        self._senders = forms.of(senders)
        self.combination = blueprint.combination(forms.of(receivers), self._senders)
        self.link_aggregation = blueprint.link_aggregation(self._kept, receivers)
        self.post_combination = blueprint.post_combination(self._kept)

    def forward(self, rows: Rows, plan: LayerPlan) -> Rows:
        rows = self.pre_combination(rows)
        wanted = [
            (plan.outputs, self._kept.columns, plan.origins),
            (plan.receivers, self.combination.asked, pick(plan.origins, plan.targets)),
            (plan.senders, self._senders.columns, plan.sources),
        ]
        cells = [
            groups.grid(columns).cells_in(rows.grid, index) for groups, columns, index in wanted
        ]
        kept, receivers, senders = (
            Rows(values, groups, columns)
            for values, (groups, columns, _) in zip(
                take_each(rows.values, cells), wanted, strict=True
            )
        )
        update = self.link_aggregation(self.combination(receivers, senders, plan.edges), plan)
        result: Rows = self.post_combination(kept, update)
        return result


class Network(nn.Module):
    def __init__(self, blueprint: Blueprint, layout: Layout, depth: int, outputs: int) -> None:
        super().__init__()
        self.layout, near = layout, layout.within(depth)
        self.embedder = blueprint.embedder(
            [s if t in near else None for t, s in enumerate(layout.shapes)]
        )
        self.post_embedder = blueprint.post_embedder(self.embedder.forms)
        self.forms = [self.post_embedder.forms]
        """Of each of the `states`."""
        self.layers = nn.ModuleList()
        for hops_left in range(depth, 0, -1):
            self.layers.append(layer := Layer(blueprint, layout, hops_left, self.forms[-1]))
            self.forms.append(layer.post_combination.forms)
        ((_, self._form),) = self.forms[-1].items()
        self.head = blueprint.head(self._form, outputs)
        # The head gets every seed anyway.
        parts = [
            self.embedder,
            self.post_embedder,
            *(p for one in self.layers for p in one.children()),
        ]
        self.is_liftable = all(map(is_liftable, parts))
        self.train()

    def plan(self, batch: Batch) -> Plan:
        return make_plan(batch, self.layout, self.is_liftable)

    def forward(self, plan: Plan) -> Tensor:
        for rows in self.states(plan):
            values = rows.values
        seeds = take(values.view(-1, self._form.columns * self._form.channels), plan.seeds)
        outputs: Tensor = self.head(seeds.view(len(seeds), self._form.columns, -1))
        return outputs  # [seeds, outputs]

    def states(self, plan: Plan) -> Iterator[Rows]:
        """After the post-embedder, and after each layer."""
        yield (rows := self.post_embedder(self.embedder(plan.cells, plan.inputs)))
        for layer, layer_plan in zip(self.layers, plan.layers, strict=True):
            yield (rows := layer(rows, layer_plan))
