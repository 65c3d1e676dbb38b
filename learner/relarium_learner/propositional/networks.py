"""Graph networks as a member of a blend: one for each part."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relarium_learner.data.codebook import Codebook
from relarium_learner.learner import Allowance
from relarium_learner.models import find_blueprint
from relarium_learner.options import Options
from relarium_learner.problem import Database, Rows, Split
from relarium_learner.propositional.inputs import sources
from relarium_learner.propositional.lesson import Aim, Lesson, Values, View
from relarium_learner.propositional.member import Fitted
from relarium_learner.sampling.feed import Feed
from relarium_learner.serving.card import NetworkCard
from relarium_learner.serving.networks import feed_of, keep, restore
from relarium_learner.training.graph_learner import GraphLearner

INSTANCE = "sage"
TESTED_SHARE = 0.5
"""Of one part's time, that is left for the tested rows."""
MOST_LAG = 1.1
"""It goes on to the other parts only if its loss on the first is within this of the best."""


@dataclass(frozen=True)
class Networks:
    codebook: str
    card: str
    """Both as JSON."""
    names: tuple[str, ...]
    weights: tuple[NDArray[Any], ...]
    aim: Aim
    seed: int
    feed: Feed | None = field(default=None, compare=False)
    """That of training, which is not saved."""

    def predict(self, view: View) -> Values:
        codebook = Codebook.model_validate_json(self.codebook)
        card, arrays = (
            NetworkCard.model_validate_json(self.card),
            zip(self.names, self.weights, strict=True),
        )
        feed = self.feed or feed_of(view.table.database, codebook)
        ensemble = restore(INSTANCE, codebook, card, dict(arrays))
        return _outputs(
            ensemble.predict(feed, view.rows, np.random.default_rng(self.seed)), self.aim
        )


def graph_learner(database: Database, options: Options) -> GraphLearner:
    return GraphLearner.in_memory(find_blueprint(INSTANCE, options.size), database, options)


def fit_networks(
    learner: GraphLearner, lesson: Lesson, allowance: Allowance, rivals: list[Fitted]
) -> Fitted | None:
    """None if it falls behind, or the time runs out."""
    found, ensembles, steps = [], [], 0
    for done, (kept, held) in enumerate(zip(lesson.kept, lesson.held_out, strict=True)):
        watched = held[: learner.options.recipe.most_validation_rows]
        split = _narrowed(lesson.split, np.concatenate([watched, kept]), held)
        share = allowance.share(len(lesson.held_out) - done + TESTED_SHARE)
        forecast, ensemble = learner.train(split, share, held_out=np.arange(len(watched)))
        if ensemble is None:
            return None
        found.append(_outputs(forecast.values, lesson.aim))
        ensembles.append(ensemble)
        steps += forecast.facts["steps"]
        checked = np.vstack(found)
        best = min((lesson.loss(rival.checked[: len(checked)]) for rival in rivals), default=np.inf)
        if lesson.loss(checked) > MOST_LAG * best:
            return None
    predictors = []
    for saved in (keep(learner, ensemble) for ensemble in ensembles):
        texts = saved.codebook.model_dump_json(), saved.fitted.model_dump_json()
        arrays = tuple(saved.arrays), tuple(saved.arrays.values())
        predictors.append(Networks(*texts, *arrays, lesson.aim, lesson.seed, learner.feed))
    return Fitted(np.vstack(found), tuple(predictors), np.zeros(sources(lesson.table)[2]), steps)


def _narrowed(split: Split, training: Rows, tested: Rows) -> Split:
    """Both are positions among its training rows."""
    rows, labels, slices = split.training_rows, split.training_labels, split.training_slices
    slices = None if slices is None else slices[training]
    return Split(split.fold, rows[training], labels[training], split.classes, rows[tested], slices)


def _outputs(values: Values, aim: Aim) -> Values:
    return values if aim.is_classes else (values - aim.prior) / aim.scale
