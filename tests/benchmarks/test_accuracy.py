import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from benchmarks.accuracy import contenders, scores
from benchmarks.accuracy.corpus import Group, carried, listed
from benchmarks.accuracy.export import export
from benchmarks.accuracy.isolation import ISOLATED, TIMED_OUT, PeerError, run_isolated
from benchmarks.accuracy.plan import Link, Plan
from benchmarks.accuracy.shop import make_shop
from benchmarks.accuracy.standing import Comparison, Result, Standing, compare, summarise
from relarium.client import Client
from relarium.errors import RelariumError
from relarium.metrics import block_losses, classification_score, regression_score
from relarium.scoring import Verdict
from relarium_learner.site import fetch_source

ROWS = 400


def verdict(score, losses):
    losses = tuple(block_losses(losses))
    return Verdict.model_construct(**dict(score), scored_rows=ROWS, losses=losses)


def missing(rows):
    misses = np.isin(np.arange(ROWS), rows).astype(np.int64)
    return verdict(classification_score(0 * misses, misses, 2), misses.astype(float))


def off_by(errors):
    return verdict(regression_score(np.ones(ROWS), 1 + errors, 1), errors**2)


def against(metric, ours, peer, rows=ROWS):
    constant = Result("constant", 0.5 if metric == "accuracy" else 10)
    if isinstance(peer, Verdict):
        return compare(metric, rows, ours, [constant, Result.of("peer", metric, peer)])
    return compare(metric, rows, ours, [constant, Result("failed", None), Result("carried", peer)])


@pytest.mark.parametrize(
    ("misses", "standing"),
    [
        (range(99), Standing.AHEAD),
        (range(100), Standing.LEVEL),
        (range(101), Standing.LEVEL),
        (range(200, 310), Standing.WITHIN_NOISE),
        (range(110), Standing.BEHIND),  # As many misses, but paired with the peer's.
    ],
)
def test_standing_in_accuracy(misses, standing):
    found = against("accuracy", missing(misses), missing(range(100)))
    assert (found.standing, found.ratio) == (standing, pytest.approx(len(misses) / 100))


def test_standing_in_rmse():
    errors = np.random.default_rng(0).normal(size=ROWS)
    expected = {0.9: Standing.AHEAD, 1.005: Standing.LEVEL, 1.03: Standing.BEHIND}
    for scale, standing in expected.items():
        assert against("rmse", off_by(scale * errors), off_by(errors)).standing is standing
    unpaired = against("rmse", off_by(1.03 * errors[::-1]), off_by(errors))
    assert unpaired.standing is Standing.WITHIN_NOISE


def test_a_carried_score_is_held_against_our_interval():
    assert against("accuracy", missing(range(100)), 0.23).standing is Standing.WITHIN_NOISE
    assert against("accuracy", missing(range(100)), 0.19).standing is Standing.BEHIND


def test_small_and_solved_tasks_do_not_count():
    ours = missing([])
    assert against("accuracy", ours, 0.25) == Comparison(Standing.AHEAD, 0.5 / 100, True)
    assert not against("accuracy", ours, 0.25, rows=149).counts
    assert not against("accuracy", ours, 1 - 0.99).counts
    assert [against("rmse", off_by(np.ones(ROWS)), e).counts for e in (0.1, 0.11)] == [False, True]


def test_summary():
    counted = [Comparison(Standing.AHEAD, ratio, True) for ratio in (0.125, 0.5, 0.25)]
    found = summarise([*counted, Comparison(Standing.BEHIND, 9, False)])
    assert found["mean_ratio"] == pytest.approx(0.25) == found["median_ratio"]
    assert (found["share_ahead_or_level"], found["behind"]) == (0.75, 1)


def test_every_third_task_is_held_out():
    every = sorted(listed([]), key=lambda one: one.dataset.casefold())
    assert all(one.group is Group.HELD_OUT for one in every[2::3])
    assert max(score.value for score in carried("CORA")) == 0.887
    with pytest.raises(RelariumError, match="CORA"):
        listed(["COR"])


def test_export_keeps_the_joins_and_gives_no_key_as_a_feature(tmp_path):
    database, _ = make_shop(2_000)
    plan = export(database, tmp_path, is_classification=False)
    assert plan == Plan.read(tmp_path)
    assert len(plan.tables) == 3  # Products lie three hops away.
    orders = pl.read_parquet(tmp_path / f"{plan.links[0].child}.parquet")
    assert orders.columns == ["row", "key0", "number2", "category3", "time4"]
    assert orders["key0"].to_list() == database.frames["orders"]["customer"].to_list()
    assert orders["time4"].dt.date().to_list() == database.frames["orders"]["placed"].to_list()


def test_a_cycle_loses_one_link():
    links = [Link(*pair, "key", False) for pair in ("ab", "bc", "ac", "ca", "bb")]
    assert Plan("a", ("a", "b", "c"), tuple(links), False).acyclic_links() == links[:3]


@pytest.fixture
def namespaces():
    if subprocess.run(["env", *ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("This machine allows no namespaces.")


def test_a_peer_has_only_loopback_and_limited_time(namespaces, tmp_path):
    def run(code, seconds=10):
        run_isolated([sys.executable, "-c", code], tmp_path, seconds, {})

    run("import json, socket; print(json.dumps(socket.if_nameindex()))")
    assert json.loads((tmp_path / "log").read_text()) == [[1, "lo"]]
    with pytest.raises(PeerError, match="crashed: ZeroDivisionError"):
        run("1 / 0")
    with pytest.raises(PeerError, match=TIMED_OUT):
        run("while True: pass", seconds=0.3)


def test_no_peer_runs_without_a_namespace(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="network namespace"):
        run_isolated([sys.executable, "-c", "open('ran', 'w')"], tmp_path, 10, {})
    assert not (tmp_path / "log").exists()


def test_failures_are_kept_and_our_side_is_the_real_command(site, tmp_path, monkeypatch):
    asked = []

    def time_out(job, peer, folder, seconds):
        asked.append(peer)
        customers = pl.read_parquet(folder / f"{Plan.read(folder).target}.parquet")
        assert customers.columns == ["row", "category1"]  # Neither the target nor what is hidden.
        raise PeerError(TIMED_OUT)

    monkeypatch.setattr(contenders, "run_peer", time_out)
    monkeypatch.setenv("RELARIUM_URL", site.url)
    with Client() as client:
        problem = fetch_source(client, client.task("shop", "main")).problem()
    field, again = (scores.gather_field(problem, Group.HELD_OUT, tmp_path) for _ in range(2))
    assert field == again
    assert asked == ["lightgbm_single", "featuretools", "getml_fastprop"]
    assert [peer.failure for peer in field.peers[1:4]] == [TIMED_OUT] * 3
    line = scores.train(problem, field, "constant", 30)
    assert line.comparison == Comparison(Standing.LEVEL, 1, False)
