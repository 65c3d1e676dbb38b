"""Graph networks to and from a saved model."""

import torch

from relarium.errors import RelariumError
from relarium_learner.blueprint.network import Network
from relarium_learner.data.building import build_graph
from relarium_learner.data.codebook import Codebook
from relarium_learner.data.joins import Joins
from relarium_learner.learner import Allowance, Learner
from relarium_learner.models import find_blueprint
from relarium_learner.problem import Database, Split
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.serving.card import Kept, NetworkCard
from relarium_learner.serving.packing import Arrays
from relarium_learner.training.devices import place, prepare_device
from relarium_learner.training.ensemble import Ensemble
from relarium_learner.training.graph_learner import GraphLearner
from relarium_learner.training.objective import Objective


def fit_networks(learner: Learner, split: Split, allowance: Allowance) -> Kept | None:
    assert isinstance(learner, GraphLearner)
    ensemble = learner.train(split, allowance)[1]
    return None if ensemble is None else keep(learner, ensemble)


def keep(learner: GraphLearner, ensemble: Ensemble) -> Kept:
    card = NetworkCard(
        size=learner.options.size,
        reach=ensemble.reach,
        batch_size=ensemble.batch_size,
        prior=ensemble.objective.prior,
        scale=ensemble.objective.scale,
        has_weights=tuple(network is not None for network in ensemble.networks),
    )
    # Copies, since training makes a network's weights views of one array.
    arrays = {
        f"{number}.{name}": weights.to("cpu", copy=True).numpy()
        for number, network in enumerate(ensemble.networks)
        if network is not None
        for name, weights in network.state_dict().items()
    }
    return Kept(learner.codebook, learner.options.seed, not any(card.has_weights), card, arrays)


def restore(name: str, codebook: Codebook, card: NetworkCard, arrays: Arrays) -> Ensemble:
    blueprint, layout = find_blueprint(name, card.size), codebook.layout()

    def member(prefix: str) -> Network:
        network = Network(blueprint, layout, card.reach.depth, len(card.prior))
        own = {n.removeprefix(prefix): a for n, a in arrays.items() if n.startswith(prefix)}
        try:
            network.load_state_dict({name: torch.tensor(array) for name, array in own.items()})
        except RuntimeError:
            raise RelariumError(
                f"The saved weights do not fit {name} as it is now. Use the code that trained "
                "them, or train again."
            ) from None
        return network.to(prepare_device()).eval()

    networks = tuple(member(f"{n}.") if has else None for n, has in enumerate(card.has_weights))
    return Ensemble(networks, Objective(card.prior, card.scale), card.reach, card.batch_size)


def feed_of(database: Database, codebook: Codebook) -> Sampler:
    return Sampler(place(build_graph(Joins(database), codebook), prepare_device()))
