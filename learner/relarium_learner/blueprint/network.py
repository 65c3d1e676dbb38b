"""Assembles a blueprint's parts for one graph, and runs them by a plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from relarium_learner.blueprint.aggregation import SumOfLinks, Update
from relarium_learner.blueprint.combination import Combination
from relarium_learner.blueprint.part import Form, Liftable, skip, transform
from relarium_learner.blueprint.post_combination import AddNorm
from relarium_learner.data.cells import Cells
from relarium_learner.data.layout import Layout, Shape
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.kernels.rows import Index, take, take_each
from relarium_learner.sampling.batch import Batch
from relarium_learner.sampling.plan import LayerPlan, Plan, make_plan

States = dict[int, Tensor]
"""By table: [rows, columns, channels]."""


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """How to make each part (thesis 4.2.1). Each table, link and layer gets its own module."""

    embedder: Callable[[Shape], nn.Module]
    """`Cells` to rows."""
    post_embedder: Callable[[Form], nn.Module] = skip
    """Rows to rows."""
    pre_combination: Callable[[Form], nn.Module] = skip
    """Rows to rows."""
    combination: Callable[[Form, Form], nn.Module] | None = None
    """(receivers, senders, `Edges`) to an update of each receiver. With None, no layers."""
    link_aggregation: Callable[[Form], nn.Module] = SumOfLinks
    """(rows, an `Update` from each link) to one update."""
    post_combination: Callable[[Form], nn.Module] = AddNorm
    """(rows, update) to rows."""
    head: Callable[[Form, int], nn.Module]
    """Made for a number of outputs. The seeds' rows to [seeds, outputs]."""
    meanings: frozenset[Meaning] = PLAIN
    """The columns that the embedder is given."""
    is_averaging: bool = False
    """Whether half of a row's neighbours give about the same update as all, unlike in a sum."""


class Layer(nn.Module):
    """Holds modules only for the tables and links that can reach a seed in the hops left."""

    def __init__(
        self, blueprint: Blueprint, layout: Layout, hops_left: int, forms: dict[int, Form]
    ) -> None:
        super().__init__()
        assert blueprint.combination is not None
        self.links, receivers = layout.links, layout.within(hops_left - 1)
        self.pre_combinations, self.combinations = nn.ModuleDict(), nn.ModuleDict()
        self.link_aggregations, self.post_combinations = nn.ModuleDict(), nn.ModuleDict()
        self.forms: dict[int, Form] = {}
        """Of the outputs."""
        inner = {}
        for table, form in forms.items():
            module = self.pre_combinations[str(table)] = blueprint.pre_combination(form)
            inner[table] = _form_after(module, form)
        for number, link in enumerate(layout.links):
            if link.receiver in receivers:
                ends = inner[link.receiver], inner[link.sender]
                self.combinations[str(number)] = blueprint.combination(*ends)
        for table in receivers:
            self.link_aggregations[str(table)] = blueprint.link_aggregation(inner[table])
            module = self.post_combinations[str(table)] = blueprint.post_combination(inner[table])
            self.forms[table] = _form_after(module, inner[table], torch.zeros(()))

    def forward(self, inputs: States, plan: LayerPlan) -> States:
        combinations = [self.combinations[str(part.link)] for part in plan.links]
        is_asked = [not isinstance(c, Combination) or c.reads_receivers for c in combinations]
        # All that is gathered from a table is gathered in one call, and used in the same order.
        wanted: dict[int, list[Index]] = {table: [] for table in inputs}
        for part, asks in zip(plan.links, is_asked, strict=True):
            link = self.links[part.link]
            wanted[link.receiver] += [part.askers] * asks
            wanted[link.sender].append(_unless_all(part.sources, len(inputs[link.sender])))
        for table, origins in plan.outputs.items():
            wanted[table].append(origins)
        gathered = {}
        for table, rows in inputs.items():
            rows = transform(self.pre_combinations[str(table)], rows, plan.counts[table])
            gathered[table] = iter(take_each(rows, wanted[table]))

        updates: dict[int, list[Update]] = {table: [] for table in plan.outputs}
        for part, combination, asks in zip(plan.links, combinations, is_asked, strict=True):
            link = self.links[part.link]
            receivers = next(gathered[link.receiver]) if asks else None
            values = combination(receivers, next(gathered[link.sender]), part.edges)
            targets = _unless_all(part.targets, len(plan.outputs[link.receiver]))
            updates[link.receiver].append(Update(values, targets))
        outputs = {}
        for table, brought in updates.items():
            rows = next(gathered[table])
            update = self.link_aggregations[str(table)](rows, brought)
            outputs[table] = self.post_combinations[str(table)](rows, update)
        return outputs


class Network(nn.Module):
    def __init__(self, blueprint: Blueprint, layout: Layout, depth: int, outputs: int) -> None:
        super().__init__()
        self.layout = layout
        self.embedders, self.post_embedders = nn.ModuleDict(), nn.ModuleDict()
        forms = {}
        for table in layout.within(depth):
            shape = layout.shapes[table]
            embedder = self.embedders[str(table)] = blueprint.embedder(shape).eval()
            form = Form(0, 0, shape.numbers).after(embedder(Cells.null(shape, 2)))
            module = self.post_embedders[str(table)] = blueprint.post_embedder(form)
            forms[table] = _form_after(module, form)
        self.forms = [forms]
        """Of each of the `states`."""
        self.layers = nn.ModuleList()
        for hops_left in range(depth, 0, -1):
            self.layers.append(layer := Layer(blueprint, layout, hops_left, self.forms[-1]))
            self.forms.append(layer.forms)
        self.head = blueprint.head(self.forms[-1][layout.target], outputs)
        self.is_liftable = all(isinstance(part, Liftable) for part in self._parts())
        self.train()

    def plan(self, batch: Batch) -> Plan:
        return make_plan(batch, self.layout, self.is_liftable)

    def forward(self, plan: Plan) -> Tensor:
        *_, states = self.states(plan)
        outputs: Tensor = self.head(take(states[self.layout.target], plan.seeds))
        return outputs  # [seeds, outputs]

    def states(self, plan: Plan) -> Iterator[States]:
        """After the post-embedder, and after each layer."""
        states = {}
        for table, cells in plan.cells.items():
            rows = self.embedders[str(table)](cells)
            states[table] = transform(self.post_embedders[str(table)], rows, plan.counts[table])
        yield states
        for layer, layer_plan in zip(self.layers, plan.layers, strict=True):
            yield (states := layer(states, layer_plan))

    def _parts(self) -> Iterator[nn.Module]:
        """All but the head, which gets every seed anyway. An aggregation answers for itself."""
        groups = [
            self.embedders,
            self.post_embedders,
            *(g for one in self.layers for g in one.children()),
        ]
        for part in (part for group in groups for part in group.children()):
            yield part
            if isinstance(part, Combination):
                yield part.aggregation


def _form_after(module: nn.Module, form: Form, update: Tensor | None = None) -> Form:
    """By a trial on two rows, so that a part need not declare what it gives."""
    rows = torch.zeros(2, form.columns, form.channels)
    with torch.no_grad():
        module.eval()
        return form.after(
            transform(module, rows, torch.ones(2)) if update is None else module(rows, update)
        )


def _unless_all(ascending: Tensor, count: int) -> Index:
    return None if len(ascending) == count else ascending
