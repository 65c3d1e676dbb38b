import copy
from itertools import islice

import numpy as np
import pytest
import torch

from relarium_learner.blueprint.size import Size
from relarium_learner.kernels import counting
from relarium_learner.models import INSTANCES, find_blueprint
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.sampling.sampler import Sampler
from relarium_learner.training import devices
from relarium_learner.training.fitting import Trainer
from relarium_learner.training.loader import Loader
from relarium_learner.training.recipe import Recipe
from relarium_learner.training.stepper import Stepper
from tests.learner.databases import planted, shop, tangled
from tests.learner.test_oracle import SEEDS, random_network
from tests.learner.test_training import TWO_HOPS, run

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
CUDA = torch.device("cuda")


def test_sorting_numbers_keys_as_the_hash_table_does():
    keys = torch.randint(500, (2_000,), generator=torch.Generator().manual_seed(0))
    hashed, ordered = counting.distinct(keys, 5, 20), counting._by_sorting(keys, 5, 20)
    for name, found in vars(hashed).items():
        assert found.tolist() == getattr(ordered, name).tolist()


def test_running_out_of_memory_halves_the_batch_and_says_so(monkeypatch, capsys):
    fit = Trainer.fit

    def cramped(trainer, *arguments):
        if trainer.loader.batch_size > 8:
            raise torch.OutOfMemoryError
        return fit(trainer, *arguments)

    monkeypatch.setattr(Trainer, "fit", cramped)
    assert run(planted("regression"), steps=2).folds[0]["batch"] == 8
    assert "Batches now have 8 seeds" in capsys.readouterr().err


@needs_cuda
@pytest.mark.parametrize("database", [tangled, shop])
@pytest.mark.parametrize("model", ["dbformer", "sage", "tabnet", "trompt"])
def test_cuda_gives_the_outputs_and_gradients_of_the_cpu(database, model):
    graph, found = database().graph(), []
    network = random_network(find_blueprint(model, Size(dropout=0)), graph.layout, 3)
    for device in (torch.device("cpu"), CUDA):
        sampler, moved = Sampler(graph.to(device)), copy.deepcopy(network).to(device)
        batch = sampler.sample(
            SEEDS.to(device), Reach((1, 1, 1), Method.WHOLE), torch.Generator(device)
        )
        outputs = moved(moved.plan(batch))
        gradients = torch.autograd.grad(
            outputs.sin().sum(), [*moved.parameters()], materialize_grads=True
        )
        found.append([outputs.cpu(), torch.cat([part.flatten() for part in gradients]).cpu()])
    for own, plain in zip(*found, strict=True):
        assert (own - plain).norm() < 5e-3 * plain.norm()


@needs_cuda
@pytest.mark.parametrize("model", INSTANCES[1:])
def test_a_step_never_makes_the_host_wait(model):
    graph = tangled().graph().to(CUDA)
    network = random_network(find_blueprint(model, Size()), graph.layout, 2).to(CUDA)
    loader = Loader(Sampler(graph), TWO_HOPS, 10, CUDA, np.random.default_rng(0))
    stepper, rows = Stepper(network, Recipe()), np.arange(30)
    for _, plan in islice(loader.plans(network.plan, rows, loader.epochs(rows)), 3):
        torch.cuda.set_sync_debug_mode("error" if stepper.steps else "default")
        try:
            with devices.mixed_precision(CUDA):
                loss = network(plan).float().square().mean()
            stepper.step(loss)
        finally:
            torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@needs_cuda
def test_a_graph_that_does_not_fit_is_sampled_on_the_host(monkeypatch):
    monkeypatch.setattr(devices, "GRAPH_SHARE", 0)
    evaluation = run(planted("regression", 600), steps=150, reach=TWO_HOPS)
    assert evaluation.folds[0]["device"] == "cuda" and evaluation.verdict.metrics["r2"] > 0.7
