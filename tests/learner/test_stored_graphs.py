"""A graph on disk: alone, in the cache, and in a folder with its task."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
import torch

import relarium_learner as rl
from relarium.errors import RelariumError
from relarium_learner.data import cache
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.data.storage import load_graph, save_graph
from tests.learner.databases import planted, shop, tangled
from tests.learner.shops import shop_sql, sqlite_file


def assert_same(found, graph):
    def tensors(one):
        parts = (one.adjacency, *one.tables, *one.dates)
        fields = [{n: v for n, v in vars(part).items() if n != "field"} for part in parts]
        return [one.ranks, *fields]

    assert found.layout == graph.layout
    assert [date.field for date in found.dates] == [date.field for date in graph.dates]
    torch.testing.assert_close(tensors(found), tensors(graph), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("make", [tangled, shop])
def test_a_graph_comes_back_as_it_was(make, tmp_path):
    save_graph(graph := make().graph(), tmp_path)
    assert_same(load_graph(tmp_path), graph)


def test_storage_needs_no_frame_library():
    script = (
        "import sys; sys.modules.update(polars=None, pydantic=None, relarium=None);"
        "import relarium_learner.data.storage"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.fixture
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("RELARIUM_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "FEWEST_CELLS", 0)
    return tmp_path / "cache" / "graphs"


def test_the_cache_is_private_used_and_mended(graphs, monkeypatch):
    codebook, graph = cache.cached_graph(tangled().problem().read_database(), PLAIN, 3)
    assert all(path.stat().st_mode & 0o077 == 0 for path in (graphs, *graphs.rglob("*")))
    next(graphs.glob("*/graph.safetensors")).write_bytes(b"cut")
    assert_same(cache.cached_graph(tangled().problem().read_database(), PLAIN, 3)[1], graph)
    monkeypatch.delattr(cache, "fit_graph")
    kept = cache.cached_graph(tangled().problem().read_database(), PLAIN, 3)
    assert kept[0] == codebook
    assert_same(kept[1], graph)


def test_the_least_recently_used_graph_goes(graphs, monkeypatch):
    database = planted("regression").problem().read_database()
    for hops in (2, 3, 2):
        cache.cached_graph(database, PLAIN, hops)
    size = sum(file.stat().st_size for file in graphs.glob("*/*"))
    monkeypatch.setattr(cache, "MOST_BYTES", size + 100)
    cache.cached_graph(database, PLAIN, 4)
    kept = {cache.graph_digest(database, PLAIN, hops) for hops in (2, 4)}
    assert {entry.name for entry in graphs.iterdir()} == kept


def test_the_digest_follows_every_input_and_no_label(monkeypatch):
    generated, used = shop(), PLAIN | {Meaning.TEXT}
    database = generated.problem().read_database()
    relabelled = generated.with_labels(range(300)).problem().read_database()
    digests = [cache.graph_digest(database, used, 3)]
    assert cache.graph_digest(relabelled, used, 3) == digests[0]
    notes = database.frames["notes"]
    changed = notes.with_columns(pl.col("mood").shift(1))
    times = {**database.timeline.rows, "visits": database.timeline.rows["visits"] + 1}
    for change in (
        {"frames": {**database.frames, "notes": changed}},
        {"frames": {**database.frames, "notes": notes.reverse()}},
        {"timeline": replace(database.timeline, rows=times)},
        {"present": 0.0},
        {"meanings": {"notes": {"mood": Meaning.OMITTED}}},
    ):
        digests.append(cache.graph_digest(replace(database, **change), used, 3))
    digests += [cache.graph_digest(database, PLAIN, 3), cache.graph_digest(database, used, 2)]
    monkeypatch.setenv("RELARIUM_TEXT_MODEL", "another")
    digests.append(cache.graph_digest(database, used, 3))
    assert len(set(digests)) == len(digests)


@pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats a run exactly")
@pytest.mark.parametrize("time", [None, "joined"])
def test_a_written_graph_trains_as_its_database_did(tmp_path, time):
    db, folder = sqlite_file(tmp_path / "shop.sqlite", shop_sql()), tmp_path / "graph"
    origin = {"db": db, "target": "customers.tier", "time": time}
    direct = rl.train(**origin, model="dbformer", steps=10, fold=4)
    rl.write_graph(folder, **origin)
    moved = Path(db).rename(tmp_path / "moved.sqlite")
    run = rl.train(graph=folder, steps=10, fold=4, save=tmp_path / "model")
    assert run.evaluation.csv == direct.evaluation.csv
    assert len(rl.predict(tmp_path / "model", db=moved)) == 10
    with pytest.raises(RelariumError, match="written for dbformer"):
        rl.train(graph=folder, model="dbformer-time")


def test_a_temporal_graph_serves_no_fold_whose_future_it_encodes(tmp_path):
    db, folder = sqlite_file(tmp_path / "shop.sqlite", shop_sql()), tmp_path / "graph"
    rl.write_graph(folder, db=db, target="customers.tier", time="joined")
    with pytest.raises(RelariumError, match="after the start of fold 2"):
        rl.train(graph=folder, fold=2, steps=1)
    assert rl.train(graph=folder, fold=4, steps=1).evaluation.is_trained
