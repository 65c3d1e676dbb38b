"""`relarium tune` on real Ray nodes. One reference search serves several tests, as each is slow."""

import json
import os
import re
import secrets
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from ipaddress import ip_address
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import psutil
import pytest

from relarium.stack.ports import LOOPBACK, free_port
from tests.stack import RELARIUM, ROOT

TRIALS = 5
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


@pytest.fixture(scope="module")
def proxy():
    """Any web request for another host would come here."""
    with socket.create_server((LOOPBACK, 0), backlog=64) as server:
        server.setblocking(False)
        yield server


@pytest.fixture(scope="module")
def env(proxy, tmp_path_factory):
    """Without the variables by which MLflow would tell that it is under test, and keep quiet."""
    kept = {n: os.environ[n] for n in ("PATH", "HOME", "TMPDIR") if n in os.environ}
    trap = f"http://{LOOPBACK}:{proxy.getsockname()[1]}"
    home = str(tmp_path_factory.mktemp("tuning") / "a 100% home")
    proxies = {"http_proxy": trap, "https_proxy": trap, "no_proxy": f"{LOOPBACK},localhost"}
    return kept | proxies | {"RELARIUM_HOME": home}


def make_database(folder, changed=()):
    """Returns the command that searches it. The labels of the `changed` keys are others."""
    random = np.random.default_rng(0)
    amounts = random.normal(size=(100, 2))
    labels = 10 + amounts.sum(1)
    labels[list(changed)] = random.normal(50, 9, size=len(changed))
    with closing(sqlite3.connect(folder / "shop.db")) as database, database:
        database.executescript(
            "CREATE TABLE people (id INTEGER PRIMARY KEY, y REAL);"
            "CREATE TABLE sales (id INTEGER PRIMARY KEY, amount REAL, who INT REFERENCES people);"
        )
        database.executemany("INSERT INTO people VALUES (?, ?)", enumerate(labels))
        sales = [(n, amount, n // 2) for n, amount in enumerate(amounts.ravel())]
        database.executemany("INSERT INTO sales VALUES (?, ?, ?)", sales)
    source = ["--db", folder / "shop.db", "--target", "people.y", "--out", folder / "out.csv"]
    search = f"--fold 0 --trials {TRIALS} --steps 10 --seed 3".split()
    return [*RELARIUM, "tune", *source, *search]


def trials(folder):
    found = [json.loads(path.read_text()) for path in folder.glob("searches/*/*.json")]
    return sorted(found, key=lambda trial: trial["number"])


def told(progress):
    return [int(number) for number in re.findall(r"\] Fold 0, trial (\d+):", progress)]


def survivors(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE
        return False

    for _ in range(30):
        if not (processes := list(filter(is_alive, processes))):
            break
        psutil.wait_procs(processes, timeout=0.5)
    return processes


@pytest.fixture(scope="module")
def on_two_nodes(env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nodes")
    env = env | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    command = [sys.executable, "-m", "tests.learner.two_nodes", folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, env=env, **pipes) as nodes:
        address = nodes.stdout.readline().strip()
        options = ["--address", address, "--folder", folder, "--json"]
        done = subprocess.run([*make_database(folder), *options], env=env, **PIPES)
    assert done.returncode == 0, done.stderr
    return SimpleNamespace(folder=folder, result=json.loads(done.stdout), progress=done.stderr)


@pytest.fixture(scope="module")
def resumed(on_two_nodes, env, tmp_path_factory):
    """The same search on a local Ray, with other labels in the tested fold, and killed once."""
    folder = tmp_path_factory.mktemp("local")
    tested = pl.read_csv(on_two_nodes.folder / "out.csv")["id"]
    command = [*make_database(folder, tested), "--workers", "1"]
    with subprocess.Popen(command, env=env, cwd=folder, **PIPES) as first:
        try:
            assert any(told(line) for line in first.stderr)
            family = psutil.Process(first.pid).children(recursive=True)
            sockets = []
            for process in (psutil.Process(first.pid), *family):
                with suppress(psutil.NoSuchProcess):
                    sockets += process.net_connections()
        finally:
            first.kill()
    left = survivors(family)
    for process in left:
        process.kill()
    store = Path(env["RELARIUM_HOME"], "tuning")
    before = trials(store)
    second = subprocess.run(command, env=env, cwd=folder, **PIPES)
    assert second.returncode == 0, second.stderr
    return SimpleNamespace(
        folder=folder,
        store=store,
        family=family,
        sockets=sockets,
        left=left,
        before=before,
        second=second,
    )


def test_trials_run_on_both_nodes_and_their_gpus(on_two_nodes):
    found = trials(on_two_nodes.folder)
    assert len(found) == TRIALS and len({trial["node"] for trial in found}) == 2
    assert all(trial["gpus"] == ["0"] for trial in found)
    assert "2 at a time, each with 1 of a GPU" in on_two_nodes.progress


def test_the_fold_is_predicted_with_its_best_trial(on_two_nodes):
    losses = [min(loss for _, loss in trial["curve"]) for trial in trials(on_two_nodes.folder)]
    [facts] = on_two_nodes.result["details"]["folds"]
    assert facts["best_trial"] == np.argmin(losses)
    assert facts["validation_loss"] == round(min(losses), 4)
    assert on_two_nodes.result["model"] == "dbformer-tuned"
    assert on_two_nodes.result["metrics"]["rmse"] > 0


def test_a_kill_leaves_no_process_and_repeats_no_trial(resumed):
    assert len(resumed.family) > 3 and resumed.left == []
    finished = [trial["number"] for trial in resumed.before]
    assert 0 < len(finished) < TRIALS
    assert sorted(finished + told(resumed.second.stderr)) == list(range(TRIALS))
    assert all(trial in trials(resumed.store) for trial in resumed.before)
    assert "learning rate" in resumed.second.stdout.lower()


def test_a_folds_labels_reach_neither_its_search_nor_its_predictions(on_two_nodes, resumed):
    def search(folder):
        return [(trial["choice"], trial["fan_out"], trial["curve"]) for trial in trials(folder)]

    assert search(resumed.store) == search(on_two_nodes.folder)
    assert (resumed.folder / "out.csv").read_text() == (on_two_nodes.folder / "out.csv").read_text()


def test_mlflow_has_each_trial_once(resumed):
    with closing(sqlite3.connect(resumed.store / "mlflow.db")) as store:
        runs = store.execute(
            "SELECT name, value FROM runs JOIN latest_metrics USING (run_uuid) "
            "WHERE status = 'FINISHED' AND key = 'best_validation_loss' ORDER BY name"
        ).fetchall()
    found = trials(resumed.store)
    assert runs == [(f"fold 0, trial {t['number']}", t["curve"][-1][1]) for t in found]
    assert {path.name for path in resumed.folder.iterdir()} == {"shop.db", "out.csv"}


def test_ray_stays_on_loopback_and_nothing_calls_out(resumed, proxy):
    assert any(found.status == psutil.CONN_LISTEN for found in resumed.sockets)
    for found in resumed.sockets:
        address = ip_address(found.laddr.ip)
        assert (getattr(address, "ipv4_mapped", None) or address).is_loopback
    with pytest.raises(BlockingIOError):
        proxy.accept()


def test_a_tuned_model_has_its_own_name_on_the_board(site, tmp_path):
    search = ["--model", "mlp", "--trials", 1, "--steps", 2, "--workers", 1, "--folder", tmp_path]
    done = site.run(
        "tune", "shop", *search, "--submit", "--json", env={"RELARIUM_TOKEN": site.token}
    )
    result = json.loads(done.stdout)
    site.run("withdraw", result["entry"]["id"], env={"RELARIUM_TOKEN": site.token})
    assert result["entry"]["model"] == "mlp-tuned"
    assert result["entry"]["metrics"] == pytest.approx(result["metrics"])
    assert [facts["trials"] for facts in result["details"]["folds"]] == [1] * 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--model constant", "no settings"),
        ("--model dbfromer", "dbformer"),
        ("--submit", "--submit"),
        ("--address ray://{closed}", "HOST:PORT"),
        ("--address {closed}", "No Ray cluster answers"),
        ("--tracking runs", "sqlite:///"),
        ("--tracking http://me:hunter2@{closed}", "MLflow"),
    ],
)
def test_a_mistake_is_one_line(options, cause, env, tmp_path):
    options = options.format(closed=f"{LOOPBACK}:{free_port()}").split()
    done = subprocess.run([*make_database(tmp_path), *options], env=env, **PIPES)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert cause in done.stderr.splitlines()[-1] and "hunter2" not in done.stderr
