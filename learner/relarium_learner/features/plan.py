"""All that says which features a database gives. It holds no label, and is saved with a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from relarium.frozen import Frozen
from relarium_learner.data.codebook import Codebook, fit_codebook
from relarium_learner.data.joins import Joins
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.data.sentences import model_at_hand
from relarium_learner.features.colours import plan_colours
from relarium_learner.features.computer import Computer
from relarium_learner.features.inventory import Inventory
from relarium_learner.features.planner import Planner
from relarium_learner.features.relations import Relation, plan_relations
from relarium_learner.features.terms import Op, Sort, Term
from relarium_learner.features.walking import Path
from relarium_learner.features.wording import Wording
from relarium_learner.problem import Database

MEANINGS = PLAIN | {Meaning.TIMESTAMP, Meaning.TEXT}
MOST_HOPS = 6
MOST_FEATURES, FEWEST_FEATURES = 600, 60
MOST_CELLS = 25_000_000
WINDOWS_IN_DAYS, WINDOWS_IN_STEPS = (7, 30, 90, 365, 1_095), (1, 3, 10)
MOST_WINDOWS = 3
MOST_SENSES, MOST_SENSE_ROWS = 4, 30_000


@dataclass(frozen=True)
class Scheme:
    """What a model wants of the features."""

    hops: int = MOST_HOPS
    most: int | None = None
    """Dense features. By default the target's columns, and as many more as its rows allow."""
    is_screened: bool = False
    """Whether only some will be computed for every row, so that the rows set no limit."""
    most_bags: int = 16
    relates: bool = True
    """Whether the labels of related rows are among them."""
    most_strings: int = 0
    """That a language model may read."""


class FeaturePlan(Frozen):
    codebook: Codebook
    terms: tuple[Term, ...]
    costs: tuple[int, ...]
    bags: tuple[Term, ...] = ()
    relations: tuple[Relation, ...] = ()
    neighbours: tuple[Path, ...] = ()
    smoothed: tuple[int, ...] = ()
    """The bags that are also averaged over a row's `neighbours`."""
    anchor: Term | None = None
    """On a static task, the date of a target row at which its windows end."""
    unit: str = "days"
    """Of a window."""

    def wording(self) -> Wording:
        return Wording(self.codebook, self.unit)


def room_for(rows: int) -> int:
    """How many dense features a table of that many rows may have."""
    return min(max(MOST_CELLS // max(rows, 1), FEWEST_FEATURES), MOST_FEATURES)


def plan_features(database: Database, scheme: Scheme) -> tuple[FeaturePlan, Computer]:
    """From the past alone, so that no choice tells of a tested row's future."""
    joins, timeline = Joins(database), database.timeline
    known = joins if timeline is None else Joins(database.past())
    codebook = fit_codebook(known, MEANINGS, scheme.hops, embeds_text=False)
    past = Computer(known, codebook)
    inventory = Inventory(past)
    rows = max(inventory.rows(codebook.target), 1)
    room = MOST_FEATURES if scheme.is_screened else room_for(rows)
    most = scheme.most or max(room, len(inventory.columns(codebook.target)) + room // 2)
    dates = (term for term in inventory.columns(codebook.target) if term.sort is Sort.DATE)
    anchor = None if timeline else next(dates, None)
    is_dated = timeline is None or timeline.is_dated
    planner = Planner(inventory, most, timeline is not None, _windows(database, past, anchor))
    dense = list(planner.terms())
    bags = [term for term, _ in planner.bags(scheme.most_bags)]
    if (senses := list(_senses(bags, inventory, scheme.most_strings))) and (
        model := model_at_hand()
    ):
        bags += senses
        codebook = past.codebook = codebook.model_copy(update={"text_model": model})
    if scheme.most_bags and timeline is None:
        bags += plan_colours(inventory)
    plan = FeaturePlan.model_construct(
        codebook=codebook,
        terms=tuple(term for term, _ in dense),
        costs=tuple(cost for _, cost in dense),
        bags=tuple(bags),
        relations=plan_relations(inventory, dense, timeline is not None) if scheme.relates else (),
        anchor=anchor,
        unit="days" if is_dated else "steps",
    )
    if walks := next((one.walks for one in plan.relations if one.steps > 1), None):
        smoothed = tuple(_smoothed(plan.bags, past, rows))
        plan = plan.model_copy(update={"neighbours": walks, "smoothed": smoothed})
    return plan, (past if timeline is None else Computer(joins, codebook)).anchored(anchor)


def _senses(bags: Sequence[Term], inventory: Inventory, most_strings: int) -> Iterator[Term]:
    """Of the nearest texts that are few enough."""
    frames, target = inventory.past.database.frames, inventory.codebook.target
    near = (bag for bag in bags if bag.source.op is Op.WORDS and len(bag.links) <= 2)
    room = MOST_SENSE_ROWS
    for bag in islice(near, MOST_SENSES):
        table, name = bag.source.table, bag.source.column
        tables = {target, *map(inventory.sender, bag.links)}
        strings, rows = frames[table][name].n_unique(), max(map(inventory.rows, tables))
        if strings <= most_strings and rows <= room:
            most_strings, room = most_strings - strings, room - rows
            yield bag.reading(Op.SENSE)


def _smoothed(bags: Sequence[Term], past: Computer, rows: int) -> Iterator[int]:
    """Those that are a row's own. At worst, every row ends up with every item."""
    cells = 0
    for number, term in enumerate(bags):
        if term.source.op not in (Op.COLOURS, Op.SENSE) and len(term.links) <= 1:
            cells += rows * len(np.unique(past.bag(term, past.root).indices))
            if cells > MOST_CELLS:
                return
            yield number


def _windows(database: Database, past: Computer, anchor: Term | None) -> tuple[int, ...]:
    """The longest that are well within the time that the target rows span."""
    sizes: tuple[int, ...] = WINDOWS_IN_DAYS
    if (timeline := database.timeline) is not None:
        moments = timeline.rows[database.target_table]
        moments = moments[moments <= database.present] / timeline.day
        sizes = sizes if timeline.is_dated else WINDOWS_IN_STEPS
    elif anchor is not None:
        moments = past.values(anchor, past.root)
    else:
        return ()
    moments = moments[np.isfinite(moments)]
    span = np.ptp(moments) if len(moments) else 0
    return tuple(size for size in sizes if 3 * size < span)[-MOST_WINDOWS:] or sizes[:1]
