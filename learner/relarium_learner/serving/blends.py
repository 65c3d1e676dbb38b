"""Models on features to and from a saved model."""

from pkgutil import resolve_name

import numpy as np

from relarium.errors import RelariumError
from relarium.local.frames import pick, take
from relarium_learner.data.joins import Joins
from relarium_learner.evaluation import to_stderr
from relarium_learner.features.computer import Computer
from relarium_learner.features.plan import FeaturePlan
from relarium_learner.features.table import FeatureTable
from relarium_learner.learner import Allowance, Learner
from relarium_learner.problem import Database, Rows, Split
from relarium_learner.propositional.blend import Blend
from relarium_learner.propositional.feature_learner import FeatureLearner
from relarium_learner.propositional.lesson import LOTS, Values, is_told, view
from relarium_learner.serving.card import BlendCard, Kept, ModelCard
from relarium_learner.serving.known import key_digests
from relarium_learner.serving.packing import Arrays, pack, unpack

_HOMES = {
    "blend": ("Blend", "Voice"),
    "boosting": ("Trees",),
    "forest": ("Forest",),
    "inputs": ("Items", "Scaler"),
    "kernel": ("Machine", "Space"),
    "lesson": ("Aim",),
    "linear": ("Design", "Line"),
    "material": ("Dense", "Scaled"),
    "networks": ("Networks",),
    "perceptron": ("Perceptron",),
}
_KINDS = {
    kind: f"relarium_learner.propositional.{home}:{kind}"
    for home, kinds in _HOMES.items()
    for kind in kinds
}
"""All that a saved model may consist of."""
_LABELS, _LOTS, _TRAITS = "known_labels", "known_lots", "known_traits"


def fit_blend(learner: Learner, split: Split, allowance: Allowance, firsts: Rows) -> Kept | None:
    """`firsts` are positions among the training rows, one for each known key."""
    assert isinstance(learner, FeatureLearner)
    if (trained := learner.train(split, allowance)) is None:
        return None
    plan, arrays = trained.lesson.table.plan, Arrays()
    packed = pack(trained.blend, arrays)
    if plan.relations:
        arrays |= {_LABELS: split.training_labels[firsts], _LOTS: trained.lesson.lots[firsts]}
        arrays[_TRAITS] = _traits(learner.database, plan, split.training_rows[firsts])
    card = BlendCard(plan=plan.model_dump(mode="json", exclude={"codebook"}), blend=packed)
    return Kept(plan.codebook, learner.options.seed, not trained.blend.voices, card, arrays)


def apply_blend(
    card: ModelCard,
    fitted: BlendCard,
    arrays: Arrays,
    database: Database,
    wanted: Rows,
    places: Rows,
) -> Values:
    """Related rows have the labels that they had in training, if they are still the same rows."""
    try:
        plan = FeaturePlan.model_validate(fitted.plan | {"codebook": card.codebook})
        blend: Blend = unpack(fitted.blend, arrays, lambda kind: resolve_name(_KINDS[kind]))
    except (ValueError, LookupError, TypeError):
        raise RelariumError(f"The model's {card.FILE} is damaged. Copy it again.") from None
    table = FeatureTable.of(plan, Computer(Joins(database), plan.codebook).anchored(plan.anchor))
    aim, rows = blend.aim, wanted[:0]
    if plan.relations:
        rows = np.flatnonzero(places >= 0)
        rows = rows[_traits(database, plan, rows) == arrays[_TRAITS][places[rows]]]
    labels, lots = (arrays.get(name, rows)[places[rows]] for name in (_LABELS, _LOTS))
    if plan.relations and 2 * len(rows) < len(arrays[_LABELS]):
        to_stderr(
            f"Only {len(rows):,} of the {len(arrays[_LABELS]):,} rows of training are here. The "
            "model reads the labels of related rows, so it may do worse than its score."
        )
    if (timeline := database.timeline) is None:
        own = np.full(len(places), LOTS)
        own[rows] = lots
        own = own[wanted]
    else:  # A row is told of the slices that were over before it.
        moments, ends = timeline.rows[plan.codebook.target], np.full(LOTS, -np.inf)
        np.maximum.at(ends, lots, moments[rows])
        own = np.searchsorted(np.maximum.accumulate(ends), moments[wanted])
    values = np.empty((len(wanted), len(aim.prior)))
    told = ((is_told(lots, lot, timeline is not None), lot) for lot in np.unique(own))
    asks = ((rows[is_open], labels[is_open], wanted[own == lot]) for is_open, lot in told)
    values[np.argsort(own, kind="stable")] = blend.predict(view(table, aim, asks))
    return aim.forecast(values)


def _traits(database: Database, plan: FeaturePlan, rows: Rows) -> Rows:
    """Digests of the rows' categories and references: another database may use the same keys."""
    target = plan.codebook.target
    code = next(code for code in plan.codebook.tables if code.name == target)
    references = (
        n for link in plan.codebook.links if link.child == target for n in link.key.columns
    )
    if not (names := sorted({*code.categories, *references})):
        return np.zeros(len(rows), np.int64)
    return key_digests(take(pick(database.frames[target], names), rows))
