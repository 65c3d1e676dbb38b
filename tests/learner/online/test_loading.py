"""The online and local modes on a real MariaDB, against the in-memory mode."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import torch
from sqlalchemy import make_url

from relarium.errors import RelariumError
from relarium.sql.connect import query
from relarium_learner.blueprint.network import Network
from relarium_learner.blueprint.size import Size
from relarium_learner.data.building import fit_graph
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.evaluation import evaluate
from relarium_learner.learner import Allowance
from relarium_learner.models import find_blueprint, prepare
from relarium_learner.online import survey
from relarium_learner.online.remote import RemoteTask
from relarium_learner.online.store import read_all
from relarium_learner.options import Loading, Options
from relarium_learner.sampling.reach import Method, Reach, TooWideError
from relarium_learner.sampling.sampler import Sampler
from tests.learner.databases import alike, planted, refers, shop, tangled

both_modes = pytest.mark.parametrize("loading", [Loading.ONLINE, Loading.LOCAL])
USED = PLAIN | {Meaning.TIMESTAMP}

TYPED = """
CREATE TABLE `50% ``off` (
  code varchar(9), day datetime(3), big bigint unsigned, y double, f float, d decimal(6,2),
  t time, b bit(3), e enum('p','q'), pic blob, `^.*$` year, `%s` date,
  PRIMARY KEY (code, day, big)
);
INSERT INTO `50% ``off` SELECT CONCAT('é''%s\\\\', seq),
  '2020-01-01 10:00:00.25' + INTERVAL seq DAY,
  18446744073709551615 - seq, seq, seq / 7, seq / 3, SEC_TO_TIME(seq % 4 * 999), seq % 2,
  1 + seq % 2, 'x', 1990 + seq, IF(seq % 3, '2001-01-01' + INTERVAL seq DAY, '0000-00-00')
  FROM seq_1_to_12;
CREATE TABLE spelled (code varchar(9), size float);
INSERT INTO spelled SELECT CONCAT('E''%S\\\\', seq % 9, ' '), seq % 5 FROM seq_1_to_60;
CREATE TABLE Spelled (code varchar(9) COLLATE latin1_bin, size float);
INSERT INTO Spelled SELECT CONCAT('E''%S\\\\', seq % 7), seq FROM seq_1_to_20;
CREATE TABLE whole (code varchar(9), day datetime(3), big bigint unsigned, size int);
INSERT INTO whole SELECT code, day, big, seq * d FROM `50% ``off`, seq_1_to_3 WHERE seq < y;
CREATE TABLE loose (f float, t time, d char(9), size double);
INSERT INTO loose SELECT f, t, d, seq * y FROM `50% ``off`, seq_1_to_2 WHERE seq < y;
"""

CYCLIC = """
CREATE TABLE events (
  id int PRIMARY KEY, team int, day datetime, size double, y double,
  FOREIGN KEY (team) REFERENCES teams (id)
);
INSERT INTO events SELECT seq, seq % 6, IF(seq % 9, '2019-06-01' + INTERVAL seq * 40 DAY, NULL),
  SIN(seq), COS(seq) FROM seq_1_to_40;
CREATE TABLE teams (id int PRIMARY KEY, founded year, size double);
INSERT INTO teams SELECT seq, IF(seq % 3, 2017 + seq, NULL), seq * seq FROM seq_0_to_5;
CREATE TABLE notes (
  id int PRIMARY KEY, event int, answers int, team int, size double, closed date,
  FOREIGN KEY (event) REFERENCES events (id), FOREIGN KEY (answers) REFERENCES notes (id),
  FOREIGN KEY (team) REFERENCES teams (id)
);
INSERT INTO notes SELECT seq, IF(seq % 4, NULL, seq / 2), IF(seq % 4, seq - 1, seq + 3), seq % 6,
  SIN(seq), '2020-01-01' + INTERVAL seq * 15 DAY FROM seq_4_to_80;
"""

KEYLESS = """
CREATE TABLE rows_ (kind int, size float, y double, FOREIGN KEY (kind) REFERENCES kinds (id));
INSERT INTO rows_ SELECT NULLIF(seq % 4, 0), seq % 5 / 3, seq FROM seq_1_to_45;
CREATE TABLE kinds (id int PRIMARY KEY, size double);
INSERT INTO kinds SELECT seq, SIN(seq) FROM seq_1_to_3;
"""

HUB = """
CREATE TABLE hubs (id int PRIMARY KEY, y double);
INSERT INTO hubs SELECT seq, seq FROM seq_1_to_10;
CREATE TABLE spokes (
  id int PRIMARY KEY, hub int, size double, FOREIGN KEY (hub) REFERENCES hubs (id)
);
INSERT INTO spokes SELECT seq, 1, seq FROM seq_1_to_6000;
CREATE TABLE twins (hub int, size double, FOREIGN KEY (hub) REFERENCES hubs (id));
INSERT INTO twins SELECT 1, seq > 100 FROM seq_1_to_200;
"""


def typed(host):
    target = "50% `off"
    keys = {
        "spelled": [refers("code", target, "code")],
        "Spelled": [refers("code", target, "code")],
        "whole": [refers("code day big", target, "code day big")],
        "loose": [refers(name, target, name) for name in "ftd"],
    }
    return host.script(TYPED, f"{target}.y", keys=keys)


SOURCES = {
    "tangled": lambda host: host.generated(tangled()),
    "alike": lambda host: host.generated(alike()),
    "typed": typed,
    "keyless": lambda host: host.script(KEYLESS, "rows_.y"),
    "shop": lambda host: host.generated(shop(60)),
    "cyclic": lambda host: host.script(
        CYCLIC, "events.y", ["teams.founded"], {"events": "day", "teams": "founded"}
    ),
}


@pytest.fixture(scope="module", params=SOURCES)
def source(request, host):
    return SOURCES[request.param](host)


@pytest.fixture(scope="module")
def hub(host):
    return host.script(HUB, "hubs.y")


def draws(seed=0):
    return torch.Generator().manual_seed(seed)


def labelled(problem):
    return torch.from_numpy(np.flatnonzero(problem.targets["fold"].to_numpy() >= 0))


def feed_of(source, loading, hops=2):
    remote = RemoteTask(source, loading)
    return remote.problem, remote.feed(remote.survey().codebook(USED, hops))


def run(source, loading, steps, **options):
    problem, learner = prepare("dbformer", source, Options(loading=loading, **options))
    return evaluate(problem, learner, Allowance(steps=steps), lambda _: None)


@both_modes
def test_a_network_gives_the_outputs_that_it_gives_in_memory(source, loading):
    problem, remote = source.problem(), RemoteTask(source, loading)
    assert remote.problem.targets.equals(problem.targets)
    codebook, graph = fit_graph(problem.read_database(), USED, 3)
    torch.manual_seed(0)
    network = Network(find_blueprint("dbformer-time", Size()), graph.layout, 3, 2).eval()
    for parameter in network.parameters():  # Some start at zero, and would hide a difference.
        parameter.data += 0.1 * torch.randn_like(parameter)
    seeds, reach = labelled(problem), Reach((1, 1, 1), Method.WHOLE)
    wanted, found = (
        feed.sample(seeds, reach, draws()) for feed in (Sampler(graph), remote.feed(codebook))
    )
    assert (found.reached, found.drawn) == (wanted.reached, wanted.drawn)
    with torch.no_grad():
        outputs = network(network.plan(wanted))
        torch.testing.assert_close(network(network.plan(found)), outputs, atol=1e-4, rtol=1e-4)
    assert outputs.std(0).min() > 1e-3


@both_modes
def test_a_small_database_gets_the_codebook_that_it_gets_in_memory(source, loading):
    def rounded(value):
        if isinstance(value, dict):
            return {name: rounded(part) for name, part in value.items()}
        if isinstance(value, tuple):
            return tuple(map(rounded, value))
        return round(value, 9) if isinstance(value, float) else value

    wanted, _ = fit_graph(source.problem().read_database(), USED, 3)
    found = RemoteTask(source, loading).survey().codebook(USED, 3)
    assert rounded(found.model_dump()) == rounded(wanted.model_dump())


@both_modes
def test_a_temporal_seed_gets_the_latest_rows_of_its_past(host, loading):
    source = host.generated(shop(60))
    problem, remote = source.problem(), RemoteTask(source, loading)
    codebook, graph = fit_graph(problem.read_database(), USED, 2)
    wanted, found = (
        feed.sample(labelled(problem), Reach((1, 2)), draws())
        for feed in (Sampler(graph), remote.feed(codebook))
    )
    visits = [table.name for table in codebook.tables].index("visits")
    assert torch.equal(*(b.cells[visits].numbers.sort(0).values for b in (wanted, found)))


@both_modes
def test_links_come_from_the_whole_tables_and_not_from_their_samples(host, loading, monkeypatch):
    script = """
    CREATE TABLE a (id int PRIMARY KEY, serial int, y double);
    INSERT INTO a SELECT seq, 7 + seq, seq FROM seq_1_to_900;
    CREATE TABLE rare (a int, FOREIGN KEY (a) REFERENCES a (id));
    INSERT INTO rare SELECT IF(seq < 3, 1, NULL) FROM seq_1_to_900;
    CREATE TABLE orphans (a int, FOREIGN KEY (a) REFERENCES a (id));
    INSERT INTO orphans VALUES (-1);
    """
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 20)
    codebook = RemoteTask(host.script(script, "a.y"), loading).survey().codebook(USED, 1)
    assert {link.name: link.is_single for link in codebook.links} == {
        "rare.a": False,
        "rare.a:parent": True,
    }
    assert codebook.links[0].degree is not None
    assert not codebook.tables[0].numbers, "a row number is no feature"


@both_modes
def test_keys_match_by_the_rules_of_the_servers_collation(host, loading):
    script = """
    CREATE TABLE a (name varchar(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY, y double);
    INSERT INTO a VALUES ('Straße', 1), ('b', 2), ('c', 3), ('d', 4), ('e', 5);
    CREATE TABLE b (
      name varchar(9) COLLATE utf8mb4_unicode_ci, FOREIGN KEY (name) REFERENCES a (name)
    );
    INSERT INTO b VALUES ('STRASSE'), ('strasse  '), ('strase');
    """
    problem, feed = feed_of(host.script(script, "a.y"), loading)
    assert feed.sample(labelled(problem), Reach((9,)), draws()).drawn == (0, 2)


@both_modes
def test_a_hub_is_sampled_evenly_and_never_fetched_whole(hub, loading, monkeypatch):
    remote = RemoteTask(hub, loading)
    feed = remote.feed(remote.survey().codebook(USED, 1))
    fetched, each = [], remote.store.each
    monkeypatch.setattr(
        remote.store, "each", lambda *call: (fetched.append(r) or r for r in each(*call))
    )
    batches = [feed.sample(torch.arange(10), Reach((30,)), draws(seed)) for seed in range(10)]
    assert len(fetched) <= 10 * (2 * 30 + 2 * 10)
    sizes = torch.cat([batch.cells[1].numbers[:, 0] for batch in batches])
    assert len(sizes.unique()) > 280
    assert abs(sizes.mean()) < 0.2
    assert abs(sizes.std() - 1) < 0.15
    assert all(len(batch.cells[2].numbers.unique()) == 2 for batch in batches), "equal rows part"


@both_modes
@pytest.mark.parametrize(
    ("reach", "share"),
    [
        (Reach((5, 0)), 1.0),
        (Reach((150, 1)), 0.5),
        (Reach((2, 1), Method.HGT), 1.0),
        (Reach((5, 0), by_link={"twins.hub": (0, 0), "spokes.hub": (9, 0)}), 1.0),
    ],
)
def test_each_method_draws_as_many_rows_as_in_memory(hub, loading, reach, share):
    problem, feed = feed_of(hub, loading)
    sampler = Sampler(fit_graph(hub.problem().read_database(), USED, 2)[1])
    wanted, found = (f.sample(labelled(problem), reach, draws(), share) for f in (sampler, feed))
    for batch in wanted, found:
        first, second = batch.links[: batch.drawn[1]], batch.links[batch.drawn[1] :]
        assert len(second) == len(first), "every row that was kept finds its parent"
    assert Counter(found.links.tolist()) == Counter(wanted.links.tolist())


def test_too_wide_a_batch_is_refused(hub):
    problem, feed = feed_of(hub, Loading.ONLINE)
    with pytest.raises(TooWideError, match="smaller --fan-out"):
        feed.sample(labelled(problem), Reach((1,), Method.WHOLE, most_edges=1000), draws())


@both_modes
def test_a_signal_two_hops_away_is_learned(host, loading):
    source = host.generated(planted("classification"), folds=(0,))
    assert run(source, loading, 100, reach=Reach((4, 0))).verdict.metrics["accuracy"] > 0.8


@both_modes
@pytest.mark.skipif(torch.cuda.is_available(), reason="only the CPU repeats a run exactly")
def test_a_folds_labels_do_not_change_its_predictions(host, loading):
    database = planted("regression")
    changed = database.frames["customers"]["y"].set(database.folds_of_rows() == 2, 1e6)
    before, after = (
        run(host.generated(one, folds=(2,)), loading, 30, reach=Reach((1, 1)))
        for one in (database, database.with_labels(changed))
    )
    assert before.csv == after.csv
    assert before.verdict.metrics != after.verdict.metrics
    assert pl.read_csv(before.csv)["prediction"].n_unique() > 1


def test_the_reach_can_be_chosen_and_a_network_pretrained(host):
    source = host.generated(shop(60), folds=(4,))
    facts = run(source, Loading.LOCAL, 2, pretraining_steps=2).folds[0]
    assert (facts["steps"], facts["pretraining_steps"], len(facts["fan_out"])) == (2, 2, 3)


def test_a_large_table_with_no_index_is_sent_to_local_loading(host):
    script = HUB.replace(", FOREIGN KEY (hub) REFERENCES hubs (id)", "")
    source = host.script(script, "hubs.y", keys={"spokes": [refers("hub", "hubs")]})
    with pytest.raises(RelariumError, match=r"spokes\.hub has no index.*--loading local"):
        feed_of(source, Loading.ONLINE)
    problem, feed = feed_of(source, Loading.LOCAL)
    assert feed.sample(labelled(problem), Reach((3,)), draws()).drawn == (0, 3)


@both_modes
def test_times_are_inherited_along_a_chain_of_twenty_rows(host, loading):
    chained = (
        "UPDATE notes SET event = IF(id % 20 = 4, id / 2, NULL), answers = IF(event, 0, id - 1)"
    )
    source = host.script(CYCLIC + chained, "events.y", times={"events": "day"})
    wanted = source.problem().read_database().timeline.rows["notes"]
    store = RemoteTask(source, loading).store
    assert len(set(wanted)) == 4
    for moment in set(wanted):
        seen = (
            f"SELECT COUNT(*) FROM {store.table('notes')} WHERE {store.moment('notes')} <= {moment}"
        )
        assert read_all(store, seen) == [((wanted <= moment).sum(),)]


def test_a_long_chain_of_inherited_times_is_sent_to_local_loading(host):
    chained = CYCLIC + "UPDATE notes SET event = IF(id = 4, 40, NULL), answers = id - 1"
    source = host.script(chained, "events.y", times={"events": "day"})
    with pytest.raises(RelariumError, match=r"notes inherit.*--loading local"):
        feed_of(source, Loading.ONLINE)
    store = RemoteTask(source, Loading.LOCAL).store
    assert read_all(store, f"SELECT COUNT(DISTINCT moment) FROM {store.table('notes')}") == [(1,)]


def test_a_change_during_a_run_is_named(host):
    source = host.generated(alike())
    problem, feed = feed_of(source, Loading.ONLINE)
    with host.admin(source.url.database) as session:
        query(session, "DELETE FROM molecules WHERE id = 0")
        with pytest.raises(RelariumError, match="changed or deleted during the run"):
            feed.sample(labelled(problem), Reach((1,)), draws())
        query(session, "DROP TABLE molecules")
        with pytest.raises(RelariumError, match="Cannot read made") as refusal:
            feed.sample(labelled(problem), Reach((1,)), draws())
    assert source.url.password not in str(refusal.value)


@both_modes
def test_another_engine_is_refused(hub, loading):
    source = replace(hub, url=make_url("sqlite:///shop.db"))
    with pytest.raises(RelariumError, match=r"not sqlite\. Use --loading memory"):
        prepare("dbformer", source, Options(loading=loading))
