from collections import Counter
from datetime import date

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from relarium.errors import RelariumError
from relarium_learner.data.geometric import edge_index
from relarium_learner.sampling.fan_out import CANDIDATES, choose_reach
from relarium_learner.sampling.reach import Method, Reach
from relarium_learner.sampling.sampler import SHORT_LIST, Sampler
from tests.learner.databases import generated, planted, refers, shop, table, tangled
from tests.learner.schemas import databases

SEEDS = torch.tensor([5, 1, 8])
quick = settings(max_examples=40, derandomize=True, deadline=None)
reaches = st.builds(
    Reach, st.lists(st.integers(0, 3), max_size=3).map(tuple), st.sampled_from(Method)
)


def sample(graph, reach, seeds=SEEDS, share=1.0):
    return Sampler(graph).sample(seeds, reach, torch.Generator().manual_seed(0), share)


def edges(batch):
    return torch.stack([batch.links, batch.senders, batch.receivers]).T.tolist()


def real_edges(graph):
    links = range(len(graph.layout.links))
    return {(link, *pair) for link in links for pair in edge_index(graph, link).T.tolist()}


def star(children):
    hub = {"id": range(10), "y": ["a", "b"] * 5}
    rows = {"id": range(10 * children), "hub": np.repeat(range(10), children)}
    return generated("t.y", table("t", hub), table("c", rows, "id", refers("hub", "t")))


@quick
@given(databases(), reaches)
def test_a_batch_holds_real_edges_once_and_only_rows_that_reach_a_seed(database, reach):
    graph = database.graph()
    batch = sample(graph, reach)
    rows, tables = batch.rows.tolist(), batch.tables.tolist()
    assert rows[:3] == SEEDS.tolist() and len(set(zip(tables, rows, strict=True))) == len(rows)
    drawn = {(link, rows[sender], rows[receiver]) for link, sender, receiver in edges(batch)}
    assert len(drawn & real_edges(graph)) == len(batch.links)
    for hop in range(reach.depth):
        own = edges(batch)[batch.drawn[hop] : batch.drawn[hop + 1]]
        assert all(receiver < batch.reached[hop] for *_, receiver in own)
        fresh = {sender for _, sender, _ in own if sender >= batch.reached[hop]}
        assert fresh == set(range(*batch.reached[hop : hop + 2]))
    for link, sender, receiver in edges(batch):
        ends = graph.layout.links[link]
        assert (tables[sender], tables[receiver]) == (ends.sender, ends.receiver)
    if reach.method is Method.WHOLE and reach.depth:
        inner = set(list(zip(tables, rows, strict=True))[: batch.reached[-2]])
        links = graph.layout.links
        assert drawn == {e for e in real_edges(graph) if (links[e[0]].receiver, e[2]) in inner}


@quick
@given(databases(is_temporal=True), reaches)
def test_each_seed_sees_only_its_own_past(database, reach):
    graph, times = database.graph(), database.problem().read_database().timeline.rows
    batch = sample(graph, reach)
    names = [graph.layout.shapes[table].name for table in batch.tables]
    moments = [times[name][row] for name, row in zip(names, batch.rows.tolist(), strict=True)]
    seeds = {seed: seed for seed in range(len(SEEDS))}
    for _, sender, receiver in edges(batch):
        assert seeds.setdefault(sender, seeds[receiver]) == seeds[receiver]
    assert all(moments[node] <= moments[seeds[node]] for node in range(len(moments)))
    if reach.method is Method.WHOLE and reach.depth:
        links = graph.layout.links
        assert batch.drawn[1] == sum(
            times[graph.layout.shapes[links[link].sender].name][sender] <= moments[seed]
            for link, sender, receiver in real_edges(graph)
            for seed in range(len(SEEDS))
            if (links[link].receiver, receiver) == (graph.layout.target, SEEDS[seed])
        )


def test_a_later_date_reads_as_null_and_a_degree_counts_the_past():
    database = shop()
    graph, frames = database.graph(), database.problem().read_database().frames
    names, hidden = [shape.name for shape in graph.layout.shapes], 0
    for seed in range(20):
        batch = sample(graph, Reach((9, 99)), torch.tensor([seed]))
        _, customer, day = frames["sales"].row(seed)
        visits = frames["visits"]
        past = visits.filter((visits["customer"] == customer) & (visits["day"] <= day))
        days = batch.cells[names.index("visits")].times
        assert len(days) == len(past) and days.nan_to_num().max() <= (day - date(1970, 1, 1)).days
        assert days.isnan().sum() == (past["left"] > day).sum()
        hidden += days.isnan().sum()
        mean, deviation = next(k.degree for k in graph.layout.links if k.name == "visits.customer")
        degree = batch.cells[names.index("customers")].degrees[0, -1] * deviation + mean
        assert degree.expm1() == pytest.approx(len(past), abs=1e-4)
    assert hidden > 0


@pytest.mark.parametrize(("limit", "share"), [(0, 1), (2, 1), (99, 1), (99, 0.01)])
def test_a_row_draws_as_many_neighbours_as_it_may(limit, share):
    graph = tangled().graph()
    drawn = Counter(
        (link, to) for link, _, to in edges(sample(graph, Reach((limit,)), share=share))
    )
    degrees = Counter((link, receiver) for link, _, receiver in real_edges(graph))
    for number, link in enumerate(graph.layout.links):
        most = 1 if link.is_single else limit if share == 1 else SHORT_LIST
        for node, seed in enumerate(SEEDS.tolist() * (link.receiver == graph.layout.target)):
            assert drawn[number, node] == min(most, degrees[number, seed])


def test_a_link_can_have_limits_of_its_own():
    graph = star(20).graph()
    assert sample(
        graph, Reach((2, 2), by_link={"c.hub": (7, 0), "c.hub:parent": (0, 0)})
    ).drawn == (0, 21, 21)
    with pytest.raises(RelariumError, match=r"Did you mean 'c\.hub'"):
        sample(graph, Reach((2,), by_link={"c.hob": (1,)}))
    with pytest.raises(RelariumError, match="60 edges"):
        sample(graph, Reach((99,), most_edges=59))


def test_a_draw_favours_no_neighbour():
    sampler, random = Sampler(star(20).graph()), torch.Generator().manual_seed(0)
    rows = torch.cat([sampler.sample(SEEDS, Reach((5,)), random).rows[3:] for _ in range(600)])
    assert rows.unique(return_counts=True)[1].numpy() / 150 == pytest.approx(np.ones(60), abs=0.3)


def test_budget_sampling_bounds_each_table_and_prefers_rows_of_short_lists():
    rows = {"id": range(49), "hub": [0] * 40 + list(range(1, 10))}
    hub = table("t", {"id": range(10), "y": ["a", "b"] * 5})
    database = generated("t.y", hub, table("c", rows, "id", refers("hub", "t")))
    batch = sample(database.graph(), Reach((1,), Method.HGT), torch.arange(10))
    hubs = database.problem().read_database().frames["c"]["hub"][batch.rows[10:].numpy()]
    assert sorted(hubs) == list(range(10))


def test_the_fan_out_shrinks_to_fit_the_work_allowed():
    def chosen(database, cells):
        feed = Sampler(database.graph())
        return choose_reach(feed, SEEDS, Method.NEIGHBOUR, cells, torch.Generator()).limits

    assert chosen(planted("regression"), 10**9) == CANDIDATES[0]
    assert chosen(planted("regression"), 1) == CANDIDATES[-1]
    assert len(chosen(star(3), 10**9)) == 1
