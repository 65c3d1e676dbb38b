"""A model fitted to every label, and its folder: JSON and safetensors, and so no code.

Only a model with a graph network imports torch.
"""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load, save

from relarium.errors import RelariumError
from relarium.schema import Schema
from relarium_learner.learner import Allowance, Learner
from relarium_learner.models import ON_FEATURES
from relarium_learner.problem import EVERY_LABEL, Database, Problem, Rows
from relarium_learner.serving.card import BlendCard, ModelCard
from relarium_learner.serving.known import key_digests
from relarium_learner.serving.packing import Arrays

WEIGHTS = "weights.safetensors"
_KNOWN = "known_keys"


@dataclass(frozen=True)
class TrainedModel:
    card: ModelCard
    arrays: Arrays
    """The weights, and the `key_digests` of the rows that had a label, ascending.

    A model that reads the labels of related rows also holds those labels.
    """

    @classmethod
    def fit(
        cls, name: str, schema: Schema, problem: Problem, learner: Learner, allowance: Allowance
    ) -> Self | None:
        """None if there is no time left."""
        split = problem.split(EVERY_LABEL)
        keys = problem.targets[list(problem.task.key)][split.training_rows]
        known, firsts = np.unique(key_digests(keys), return_index=True)
        if name in ON_FEATURES:
            from relarium_learner.serving.blends import fit_blend

            kept = fit_blend(learner, split, allowance, firsts)
        else:
            from relarium_learner.serving.networks import fit_networks

            kept = fit_networks(learner, split, allowance)
        if kept is None:
            return None
        card = ModelCard(
            model=name,
            task=problem.task,
            database=schema,
            codebook=kept.codebook,
            seed=kept.seed,
            classes=split.classes,
            is_constant=kept.is_constant,
            fitted=kept.fitted,
        )
        return cls(card, kept.arrays | {_KNOWN: known})

    def save(self, folder: Path) -> None:
        weights = save({name: np.ascontiguousarray(a) for name, a in self.arrays.items()})
        (folder / WEIGHTS).write_bytes(weights)
        self.card.model_copy(update={"weights_sha256": sha256(weights).hexdigest()}).write(folder)

    @classmethod
    def load(cls, folder: Path, card: ModelCard) -> Self:
        path = folder / WEIGHTS
        if (
            not path.is_file()
            or sha256(weights := path.read_bytes()).hexdigest() != card.weights_sha256
        ):
            raise RelariumError(f"{path} is absent or damaged. Copy it again.")
        return cls(card, load(weights))

    def places(self, keys: pl.DataFrame) -> Rows:
        """Of each key among those that had a label, or -1."""
        known, digests = self.arrays[_KNOWN], key_digests(keys)
        places = np.searchsorted(known, digests).clip(max=len(known) - 1)
        return np.where(known[places] == digests, places, -1)

    def predict(
        self, name: str, database: Database, wanted: Rows, places: Rows
    ) -> NDArray[np.float64]:
        """`name` is what `ModelCard.trusted_model` gave, and `places` are of every target row."""
        card = self.card
        if isinstance(card.fitted, BlendCard):
            from relarium_learner.serving.blends import apply_blend

            return apply_blend(card, card.fitted, self.arrays, database, wanted, places)
        from relarium_learner.serving.networks import feed_of, restore

        ensemble = restore(name, card.codebook, card.fitted, self.arrays)
        feed = feed_of(database, card.codebook)
        return ensemble.predict(feed, wanted, np.random.default_rng(card.seed))
