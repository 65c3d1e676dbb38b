"""The parts of a search that need no Ray."""

import math
import pickle
import time
from dataclasses import replace

import numpy as np
import pytest
import torch

from relarium.errors import RelariumError
from relarium_learner.data.building import fit_graph
from relarium_learner.data.meaning import PLAIN
from relarium_learner.learner import Allowance
from relarium_learner.training.fitting import Trainer
from relarium_learner.tuning.adviser import Adviser
from relarium_learner.tuning.agenda import SHORTEST_TRIAL, Agenda
from relarium_learner.tuning.cluster import Division, divide
from relarium_learner.tuning.journal import Journal, open_journal
from relarium_learner.tuning.order import Order
from relarium_learner.tuning.outcome import Outcome, State, best
from relarium_learner.tuning.sharing import SharedGraph
from relarium_learner.tuning.space import Space
from relarium_learner.tuning.trial import run_trial
from tests.learner.databases import planted, shop

SPACE = Space(192, has_layers=True)


def outcome(number, loss, choice=None, fold=0, state=State.COMPLETE):
    choice = choice or SPACE.usual()
    return Outcome(fold=fold, number=number, choice=choice, state=state, curve=((40, loss),))


def prepared(generated):
    problem = generated.problem()
    shared = SharedGraph.of(*fit_graph(problem.read_database(), PLAIN, 5))
    return shared, problem.split(problem.task.tested_folds[0])


def order(number, steps, earlier=(), model="dbformer", seconds=math.inf):
    return Order(model, 0, 0, number, SPACE, tuple(earlier), steps, seconds, math.inf)


def test_proposals_cover_the_thesis_space_and_begin_with_the_untuned_model():
    first, *rest = (Adviser(Space(10**6, True), [], 0, 0, n).choice for n in range(80))
    assert first.settings() == {
        "learning_rate": 2e-3,
        "batch": 256,
        "channels": 32,
        "layers": 3,
        "head_layers": 2,
        "head_norm": False,
    }
    rates = [choice.learning_rate for choice in rest]
    assert 5e-5 <= min(rates) < 1e-4 < np.median(rates) < 6e-4 < 1e-3 < max(rates) <= 2e-3
    assert {choice.batch for choice in rest} == {2**power for power in range(6, 15)}
    assert {choice.channels for choice in rest} == {16, 32, 64}
    assert {choice.layers for choice in rest} == {1, 2, 3, 4, 5}
    assert len({(choice.head_layers, choice.head_norm) for choice in rest}) == 6


def test_a_tiny_table_without_layers_has_a_space():
    choices = [Adviser(Space(3, False), [], 0, 0, number).choice for number in range(3)]
    assert {(choice.batch, choice.layers) for choice in choices} == {(16, 0)}


def searched(folder, workers):
    """The loss falls as the rate rises. The newest trial always ends first."""
    folder.mkdir()
    journal = Journal(folder, SPACE)
    agenda, running = Agenda("dbformer", 0, 24, {0: journal}, Allowance(steps=1), math.inf), []
    while agenda.waiting() or running:
        running += iter(lambda: agenda.start(workers), None)
        assert len(running) <= workers
        last = running.pop()
        choice = last.adviser().choice
        agenda.close(outcome(last.number, -math.log(choice.learning_rate), choice))
    return [found.choice for found in journal.finished()]


def test_the_search_learns_and_does_not_depend_on_the_workers(tmp_path):
    alone = searched(tmp_path / "one", 1)
    assert alone == searched(tmp_path / "many", 9)
    assert np.median([choice.learning_rate for choice in alone[12:]]) > 8e-4


def test_the_time_is_divided_among_the_trials(tmp_path):
    def first(seconds, workers):
        journals = {fold: Journal(tmp_path, SPACE) for fold in (0, 1)}
        allowance = Allowance(time.monotonic() + seconds)
        return Agenda("mlp", 0, 5, journals, allowance, longest_trial=300).start(workers)

    assert first(1000, 2).seconds == pytest.approx(200, abs=1)
    assert first(1000, 8).seconds == 300
    assert first(10, 1).seconds == SHORTEST_TRIAL
    assert first(1, 1) is None


def test_a_trial_behind_its_rivals_is_pruned_and_cannot_win():
    shared, split = prepared(planted("classification"))

    def run(rivals):
        earlier = [outcome(number, rivals) for number in range(3)]
        return run_trial(order(3, 50, earlier, "mlp"), shared, split)

    behind, ahead = run(0.01), run(9.0)
    assert (behind.state, behind.steps) == (State.PRUNED, 40)
    assert (ahead.state, ahead.steps) == (State.COMPLETE, 50)
    assert best([behind, rival := outcome(0, 9.0)]) == rival


@pytest.mark.parametrize("generated", [planted("regression"), shop()], ids=["static", "temporal"])
def test_trials_of_every_depth_share_their_validation_rows(generated, monkeypatch):
    shared, split = prepared(generated)
    fit, seen = Trainer.fit, []

    def watched(self, network, held_out, *rest):
        seen.append((len(network.layers), tuple(held_out), len(self.split.tested_rows)))
        return fit(self, network, held_out, *rest)

    monkeypatch.setattr(Trainer, "fit", watched)
    by_depth = {order(n, 1).adviser().choice.layers: order(n, 1) for n in range(30)}
    for depth, one in by_depth.items():
        assert len(run_trial(one, shared, split).fan_out) == depth
    depths, held_out, tested = map(set, zip(*seen, strict=True))
    assert (depths, len(held_out), tested) == ({1, 2, 3, 4, 5}, 1, {0})


def test_a_trial_under_the_clock_is_one_network():
    found = run_trial(order(0, None, model="mlp"), *prepared(planted("classification")))
    steps = [step for step, _ in found.curve]
    assert found.state is State.COMPLETE and steps == sorted(set(steps)) and len(steps) > 5


def test_a_trial_after_the_close_is_late():
    late = replace(order(0, 5, model="mlp"), closing=time.time() - 1)
    assert run_trial(late, *prepared(planted("regression"))).state is State.LATE


def test_a_shared_graph_is_a_view_of_the_stores_memory():
    """Ray keeps the buffers of pickle's protocol 5 in its store, and maps them read-only."""
    codebook, graph = fit_graph(shop().problem().read_database(), PLAIN, 5)
    buffers = []
    sent = pickle.dumps(SharedGraph.of(codebook, graph), 5, buffer_callback=buffers.append)
    store = [bytes(buffer) for buffer in buffers]
    mapped = pickle.loads(sent, buffers=store).graph()
    places = {np.frombuffer(part, np.uint8).ctypes.data for part in store}
    tensors = [*vars(mapped.adjacency).values(), mapped.ranks, *mapped.tables[0].by_row().values()]
    assert all(tensor.data_ptr() in places for tensor in tensors if tensor.numel())
    assert mapped.bytes == graph.bytes
    assert torch.equal(mapped.adjacency.members, graph.adjacency.members)


@pytest.mark.parametrize(
    ("nodes", "wanted", "expected"),
    [
        ([(8, 0), (4, 0)], 80, Division(12, 0)),
        ([(8, 0)], 3, Division(3, 0)),
        ([(16, 2)], 80, Division(8, 0.25)),
        ([(16, 4)], 4, Division(4, 1)),
        ([(16, 2)], 5, Division(5, 0.3333)),
        ([(4, 2), (64, 0)], 80, Division(4, 0.5)),
        ([(0, 1)], 80, Division(0, 0)),
    ],
)
def test_gpus_are_divided_among_trials(nodes, wanted, expected):
    assert divide([{"CPU": cpus, "GPU": gpus} for cpus, gpus in nodes], wanted, 4) == expected


def test_a_journal_keeps_finished_trials_and_has_one_user(tmp_path):
    with open_journal(tmp_path, SPACE, 4) as journal:
        for number, state in enumerate([State.PRUNED, State.FAILED, State.COMPLETE]):
            journal.add(outcome(number, 1.0, state=state))
        with pytest.raises(RelariumError, match="running"), open_journal(tmp_path, SPACE, 4):
            pass
    (tmp_path / "3.json").write_text('{"fold"')
    for trials, kept in ((4, {0, 2}), (2, {0})):
        with open_journal(tmp_path, SPACE, trials) as journal:
            assert journal.outcomes.keys() == kept
