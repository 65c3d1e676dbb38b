import numpy as np
import pytest
import torch

from relarium_learner.blueprint.instances import dbformer
from relarium_learner.blueprint.network import Network
from relarium_learner.sampling.sampler import Sampler
from tests.learner.databases import tangled
from tests.learner.oracle import oracle

SEEDS = np.array([17, 3, 29, 8])


@pytest.fixture(scope="module")
def graph():
    return tangled().graph()


def random_network(graph, depth):
    """A fresh network holds zeros and identities, which would hide a wrong bias or transpose."""
    torch.manual_seed(0)
    network = Network(dbformer(channels=8, dropout=0), graph, depth, outputs=3).double()
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.6)
    return network


def sample(graph, fan_out, device="cpu"):
    random = np.random.default_rng(0)
    return Sampler(graph, torch.device(device), random).sample(SEEDS, fan_out, random)


def assert_same_function(network, fast, plain):
    torch.testing.assert_close(fast, plain)
    assert fast.std(0).min() > 1e-4
    direction, weights = torch.randn_like(fast), list(network.parameters())
    gradients = [
        torch.autograd.grad((outputs * direction).sum(), weights, materialize_grads=True)
        for outputs in (fast, plain)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_an_unlimited_plan_equals_the_oracle_on_the_whole_graph(graph, depth):
    network = random_network(graph, depth)
    rows = {table: torch.arange(graph.data[table].num_nodes) for table in graph.shapes}
    edges = {link: graph.data[link.edge_type].edge_index for link in graph.links}
    fast = network(graph, sample(graph, [1000] * depth))
    assert_same_function(network, fast, oracle(network, graph, rows, edges, SEEDS))


@pytest.mark.parametrize("fan_out", [(2, 2, 1), (3, 0)])
def test_a_limited_plan_equals_the_oracle_on_the_sampled_graph(graph, fan_out):
    network, plan = random_network(graph, len(fan_out)), sample(graph, fan_out)
    edges = {e.link: (e.senders, e.receivers) for e in plan.layers[0].edges}
    plain = oracle(network, graph, plan.rows, edges, torch.arange(len(SEEDS)))
    assert_same_function(network, network(graph, plan), plain)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_gives_the_outputs_of_the_cpu():
    graph = tangled().graph()
    network = random_network(graph, 3)
    expected = network(graph, sample(graph, (2, 2, 2)))
    plan = sample(graph, (2, 2, 2), "cuda")
    graph.move_features(torch.device("cuda"))
    torch.testing.assert_close(network.cuda()(graph, plan).cpu(), expected)
