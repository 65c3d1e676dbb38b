import numpy as np
import pytest
import torch

from relarium_learner.blueprint.instances import dbformer
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.size import Size
from relarium_learner.learner import Allowance
from relarium_learner.sampling.reach import Reach
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training.loader import Loader
from relarium_learner.training.pretraining import pretrain
from relarium_learner.training.recipe import Recipe
from tests.learner.databases import generated, refers, table, tangled
from tests.learner.test_training import run


@pytest.mark.parametrize("is_told", [True, False])
def test_a_hidden_cell_is_restored_only_if_another_row_tells_it(is_told):
    sizes, noise = np.random.default_rng(0).normal(size=(2, 4_000))
    parents = {"id": range(4_000), "size": sizes, "y": ["a", "b"] * 2_000}
    children = {"parent": range(4_000), "size": sizes if is_told else noise}
    graph = generated(
        "t.y", table("t", parents), table("c", children, "", refers("parent", "t"))
    ).graph()
    torch.manual_seed(0)
    network = Network(dbformer(Size()), graph.layout, 1, 2)
    loader = Loader(Sampler(graph), Reach((1,)), 256, torch.device("cpu"), np.random.default_rng(0))
    losses = list(pretrain(network, loader, np.arange(4_000), Recipe(), Allowance(steps=150)))
    assert np.mean(losses[-30:]) < 0.4 if is_told else np.mean(losses[-30:]) > 0.85


@pytest.mark.parametrize("model", ["mlp", "dbformer-time", "sage", "trompt"])
def test_a_run_can_begin_with_it(model):
    (facts,) = run(tangled(), model, steps=2, pretraining_steps=3).folds
    assert (facts["pretraining_steps"], facts["steps"]) == (3, 2)
    assert np.isfinite(facts["validation_loss"])
