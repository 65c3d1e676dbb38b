"""The fast path gives the outputs and the gradients of the plain one."""

import copy
from dataclasses import replace
from functools import cache

import pytest
import torch
from torch import nn

from relarium_learner.blueprint.aggregation import AttentionSum, Mean, Sum
from relarium_learner.blueprint.combination import CrossAttention
from relarium_learner.blueprint.instances import dbformer, sage
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.part import per_table
from relarium_learner.blueprint.size import Size
from relarium_learner.models import INSTANCES, find_blueprint
from relarium_learner.sampling.plan import make_plan
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.sampling.sampler import Sampler
from tests.learner.databases import alike, shop, tangled
from tests.learner.oracle import oracle

SEEDS = torch.tensor([17, 3, 29, 8, 1, 2, 20, 11, 25])
SIZE = Size(dropout=0)


@cache
def sampled(database, *reach):
    sampler = Sampler(database().graph())
    return sampler.layout, sampler.sample(SEEDS, Reach(*reach), torch.Generator().manual_seed(0))


def random_network(blueprint, layout, depth):
    """A fresh network holds zeros and identities, which would hide a wrong bias or transpose."""
    torch.manual_seed(0)
    network = Network(blueprint, layout, depth, outputs=3)
    for weight in network.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return network


def assert_same_function(network, fast, plain, tolerance=2e-4):
    torch.testing.assert_close(fast, plain, atol=tolerance, rtol=tolerance)
    assert fast.std(0).min() > 10 * tolerance
    direction, weights = torch.randn_like(fast), list(network.parameters())
    gradients = [
        torch.autograd.grad((outputs * direction).sum(), weights, materialize_grads=True)
        for outputs in (fast, plain)
    ]
    torch.testing.assert_close(*gradients, atol=tolerance, rtol=tolerance)


@pytest.mark.parametrize("aggregation", [Sum, Mean, AttentionSum])
@pytest.mark.parametrize(
    ("database", "reach"),
    [
        (tangled, ((2, 2, 1),)),
        (tangled, ((3, 0),)),
        (tangled, ((2, 2), Method.HGT)),
        (alike, ((1, 1, 1), Method.WHOLE)),
        (shop, ((4, 2, 2),)),
    ],
)
def test_the_kernels_on_a_lifted_plan_equal_the_oracle(database, reach, aggregation):
    layout, batch = sampled(database, *reach)
    blueprint = replace(
        dbformer(SIZE), combination=lambda *ends: CrossAttention(*ends, 2, aggregation)
    )
    network = random_network(blueprint, layout, len(reach[0]))
    assert network.is_liftable
    assert_same_function(network, network(network.plan(batch)), oracle(network, batch))


@pytest.mark.parametrize(("channels", "heads"), [(12, 3), (16, 1), (64, 4), (32, 16)])
def test_any_width_and_number_of_heads_equals_the_oracle(channels, heads):
    layout, batch = sampled(tangled, (2, 2))
    network = random_network(dbformer(Size(channels, heads, dropout=0)), layout, 2)
    assert_same_function(network, network(network.plan(batch)), oracle(network, batch), 1e-3)


@pytest.mark.parametrize("model", INSTANCES[1:])
def test_lifting_changes_no_instance(model):
    layout, batch = sampled(alike, (1, 1), Method.WHOLE)
    network = random_network(find_blueprint(model, SIZE), layout, 2).double()
    lifted, plain = network.plan(batch), make_plan(batch, layout, is_lifted=False)
    assert 3 * sum(map(len, lifted.cells.values())) < 2 * len(batch.tables)
    if model == "saint":  # It draws other rows at random in training, and keeps the last ones.
        network(plain)
        network.eval()
    assert_same_function(network, network(lifted), network(plain), 1e-7)


def test_a_part_that_makes_no_promise_gets_every_row():
    layout, batch = sampled(alike, (1, 1), Method.WHOLE)
    blueprint = replace(dbformer(SIZE), post_embedder=per_table(lambda _: nn.Dropout()))
    plan = Network(blueprint, layout, 2, outputs=1).plan(batch)
    assert sum(map(len, plan.cells.values())) == len(batch.tables)


@pytest.mark.parametrize("database", [tangled, alike])
def test_sage_equals_the_oracle_in_evaluation_mode(database):
    layout, batch = sampled(database, (8, 2, 2))
    network = random_network(sage(SIZE), layout, 3)
    network(network.plan(batch))
    assert_same_function(network.eval(), network(network.plan(batch)), oracle(network, batch), 2e-3)


@pytest.mark.parametrize("model", ["dbformer-time", "sage", "tabnet", "trompt"])
def test_the_kernels_equal_plain_torch_in_training(model):
    layout, batch = sampled(tangled, (8, 8))
    fast = random_network(find_blueprint(model, SIZE), layout, 2)
    found = []
    for network in (fast, copy.deepcopy(fast).double()):  # Only float32 has kernels.
        outputs = network(network.plan(batch))
        gradients = torch.autograd.grad(
            outputs.sin().sum(), [*network.parameters()], materialize_grads=True
        )
        found.append([outputs.double(), torch.cat([g.flatten() for g in gradients]).double()])
    for own, plain in zip(*found, strict=True):
        assert (own - plain).norm() < 5e-3 * plain.norm()
