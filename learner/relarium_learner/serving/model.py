"""A model fitted to every label, and its folder: JSON and safetensors, and so no code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from relarium.errors import RelariumError
from relarium.schema import Schema
from relarium.task import PREDICTION
from relarium_learner.blueprint.network import Network
from relarium_learner.learner import Allowance, Learner
from relarium_learner.models import find_blueprint
from relarium_learner.problem import EVERY_LABEL, Problem
from relarium_learner.serving.card import ModelCard
from relarium_learner.serving.known import key_digests
from relarium_learner.training.devices import prepare_device
from relarium_learner.training.ensemble import Ensemble
from relarium_learner.training.graph_learner import GraphLearner
from relarium_learner.training.objective import Objective

WEIGHTS = "weights.safetensors"
_KNOWN = "known_keys"


@dataclass(frozen=True)
class TrainedModel:
    card: ModelCard
    ensemble: Ensemble
    known: NDArray[np.int64]
    """The `key_digests` of the rows that had a label."""

    @classmethod
    def fit(
        cls, name: str, schema: Schema, problem: Problem, learner: Learner, allowance: Allowance
    ) -> Self | None:
        """None if there is no time left."""
        assert isinstance(learner, GraphLearner)
        split = problem.split(EVERY_LABEL)
        if (ensemble := learner.train(split, allowance)[1]) is None:
            return None
        card = ModelCard(
            model=name,
            task=problem.task,
            database=schema,
            codebook=learner.codebook,
            size=learner.options.size,
            seed=learner.options.seed,
            reach=ensemble.reach,
            batch_size=ensemble.batch_size,
            classes=split.classes,
            prior=ensemble.objective.prior,
            scale=ensemble.objective.scale,
            has_weights=tuple(network is not None for network in ensemble.networks),
        )
        labelled = problem.targets.filter(problem.targets[PREDICTION].is_not_null())
        return cls(card, ensemble, np.unique(key_digests(labelled[list(problem.task.key)])))

    def save(self, folder: Path) -> None:
        # Copies, since training makes a network's weights views of one array.
        tensors = {
            f"{number}.{name}": weights.to("cpu", copy=True).contiguous()
            for number, network in enumerate(self.ensemble.networks)
            if network is not None
            for name, weights in network.state_dict().items()
        }
        (folder / WEIGHTS).write_bytes(save(tensors | {_KNOWN: torch.from_numpy(self.known)}))
        self.card.write(folder)

    @classmethod
    def load(cls, folder: Path, card: ModelCard, name: str) -> Self:
        """`name` is what `ModelCard.trusted_model` gave."""
        try:
            tensors = load_file(folder / WEIGHTS)
            known = tensors[_KNOWN].numpy()
        except (OSError, KeyError, SafetensorError):
            raise RelariumError(
                f"{folder / WEIGHTS} is absent or damaged. Copy it again."
            ) from None
        blueprint, layout = find_blueprint(name, card.size), card.codebook.layout()

        def member(prefix: str) -> Network:
            network = Network(blueprint, layout, card.reach.depth, len(card.prior))
            own = {n.removeprefix(prefix): t for n, t in tensors.items() if n.startswith(prefix)}
            try:
                network.load_state_dict(own)
            except RuntimeError:
                raise RelariumError(
                    f"The weights in {folder} do not fit {name} as it is now. Use the code that "
                    "trained them, or train again."
                ) from None
            return network.to(prepare_device()).eval()

        networks = tuple(member(f"{n}.") if has else None for n, has in enumerate(card.has_weights))
        objective = Objective(card.prior, card.scale)
        return cls(card, Ensemble(networks, objective, card.reach, card.batch_size), known)
