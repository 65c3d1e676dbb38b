from collections import Counter

import numpy as np
import pytest
import torch

from relarium_learner.data.adjacency import Adjacency
from relarium_learner.sampling.fan_out import CANDIDATES, cells, choose_fan_out
from relarium_learner.sampling.sampler import SHORT_LIST, Sampler
from tests.learner.databases import generated, table, tangled

SEEDS = np.array([5, 1, 12])


@pytest.fixture(scope="module")
def graph():
    return tangled().graph()


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def sampler(graph, random):
    return Sampler(graph, torch.device("cpu"), random)


def degree(graph, link, row):
    return int((graph.data[link.edge_type].edge_index[1] == row).sum())


def test_plans_hold_real_edges_once_and_only_rows_that_reach_a_seed(graph, sampler, random):
    for seeds in (SEEDS, np.array([1, 2]), SEEDS):  # No batch leaves a trace in the next.
        plan = sampler.sample(seeds, (3, 2, 1), random)
        assert plan.rows[graph.target][: len(seeds)].tolist() == seeds.tolist()
        assert all(len(rows.unique()) == len(rows) for rows in plan.rows.values())
        needed = {(graph.target, position) for position in range(len(seeds))}
        for layer in reversed(plan.layers):
            assert needed == {(t, i) for t, count in layer.outputs.items() for i in range(count)}
            for edges in layer.edges:
                link = edges.link
                senders = plan.rows[link.sender][edges.senders].tolist()
                receivers = plan.rows[link.receiver][edges.receivers].tolist()
                real = set(map(tuple, graph.data[link.edge_type].edge_index.T.tolist()))
                assert len(set(zip(senders, receivers, strict=True)) & real) == len(senders)
                assert edges.receivers.max() < layer.outputs[link.receiver]
                needed |= {(link.sender, position) for position in edges.senders.tolist()}
        assert len(needed) == sum(map(len, plan.rows.values()))


@pytest.mark.parametrize(("limit", "share"), [(0, 1), (2, 1), (99, 1), (99, 0.01)])
def test_a_row_draws_as_many_neighbours_as_it_may(graph, sampler, random, limit, share):
    (layer,) = sampler.sample(SEEDS, [limit], random, share).layers
    drawn = {edges.link: Counter(edges.receivers.tolist()) for edges in layer.edges}
    for link in (link for link in graph.links if link.receiver == graph.target):
        most = 1 if link.is_single else limit if share == 1 else SHORT_LIST
        for position, seed in enumerate(SEEDS):
            assert drawn.get(link, Counter())[position] == min(most, degree(graph, link, seed))


def test_a_draw_favours_no_neighbour_and_no_run_of_keys(random):
    hub = Adjacency.of(np.zeros(20, np.int64), np.arange(20), 1, random)
    _, members = hub.draw(np.zeros(4000, np.int64), 5, random)
    assert np.bincount(members) / 1000 == pytest.approx(np.ones(20), abs=0.1)
    assert np.ptp(members.reshape(-1, 5), axis=1).min() > 4


def test_the_fan_out_shrinks_to_fit_the_work_allowed(graph, sampler, random):
    assert choose_fan_out(graph, sampler, SEEDS, 10**9, random) == CANDIDATES[0]
    assert choose_fan_out(graph, sampler, SEEDS, 1, random) == CANDIDATES[-1]
    two_hops = cells(graph, sampler.sample(SEEDS, (32, 16), random))
    assert choose_fan_out(graph, sampler, SEEDS, int(two_hops) + 1, random) == (32, 16)


def test_a_lone_table_gets_one_layer(random):
    graph = generated("t.y", table("t", {"id": range(20), "y": ["a", "b"] * 10})).graph()
    sampler = Sampler(graph, torch.device("cpu"), random)
    assert len(choose_fan_out(graph, sampler, SEEDS, 10**9, random)) == 1
