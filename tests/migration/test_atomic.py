"""Whatever stops a publication, the old version stands or the new one does."""

import random
import subprocess
import time

import httpx
import polars as pl
import pymysql
import pytest

from relarium.sql.connect import connect, query
from relarium_migration import publication
from relarium_migration.pipeline import Publisher
from tests.migration.mirrors import download
from tests.stack import RELARIUM, shop_dump, wait_until

TARGET = ("--target", "customers.tier")


def versioned(customers):
    return shop_dump(customers) + f"CREATE VIEW size AS SELECT {customers} AS n;"


def customers_everywhere(site, publisher, name):
    """The number of customers by SQL, view, catalogue, task, files and `meta`. They must agree."""
    dataset = publisher.find(name)
    parquet = next(file for file in dataset.files if file.name == "customers.parquet")
    return {
        site.guest_sql(f"SELECT COUNT(*) FROM {name}.customers")[0][0],
        site.guest_sql(f"SELECT n FROM {name}.size")[0][0],
        dataset.row_count // 4,
        len(site.api(f"datasets/{name}/tasks/main/folds.csv").text.splitlines()) - 1,
        len(pl.read_parquet(download(site, name, parquet))),
        site.guest_sql("SELECT instance_count FROM meta.information WHERE database_name=%s", name)[
            0
        ][0],
    }


def start(site, path, *options):
    command = [*RELARIUM, "add", str(path), *TARGET, *options]
    return subprocess.Popen(command, env=site.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_a_kill_at_any_moment_leaves_one_whole_version(site, publisher, tmp_path):
    site.add("killed", versioned(10), *TARGET)
    path, generator = tmp_path / "killed.sql", random.Random(0)
    moments = [
        "SHOW DATABASES LIKE 'relarium_staging'",
        "SELECT 1 FROM information_schema.tables WHERE table_schema = 'relarium_staging'",
        "SELECT 1 FROM relarium.intents",
        "SHOW DATABASES LIKE 'relarium_retired'",
    ]
    swapping = "SELECT 1 FROM information_schema.processlist WHERE db = 'killed' AND user = 'root'"
    with connect(site.admin_url()) as session:
        for size, moment in enumerate(moments * 2, 11):
            publisher.recover()
            (before,) = customers_everywhere(site, publisher, "killed")
            path.write_text(versioned(size))
            with start(site, path) as process:
                while process.poll() is None and not query(session, moment):
                    pass
                time.sleep(generator.uniform(0, 0.01))
                process.kill()
            wait_until(lambda: not query(session, swapping))
            assert customers_everywhere(site, publisher, "killed") in ({before}, {size})
    site.run("add", path, *TARGET)
    assert customers_everywhere(site, publisher, "killed") == {size}
    assert site.admin_sql(r"SHOW DATABASES LIKE 'relarium\_%'") == []


@pytest.mark.parametrize("is_swapped", [False, True])
def test_the_next_start_completes_an_intent(site, publish, publisher, monkeypatch, is_swapped):
    name = f"intended{is_swapped:d}"
    site.add(name, versioned(10), *TARGET)

    def die(session, name, statements):
        """As if the server itself went down, before its RENAME or after."""
        query(session, f"USE {name}")
        if is_swapped:
            query(session, publication._swap_statements(session, name)[0])
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publication, "_complete", die)
        publish(name, versioned(20))
    Publisher(site.settings).recover()
    assert customers_everywhere(site, publisher, name) == {20}


def test_migrations_at_once_do_no_harm(site, publisher, tmp_path):
    for size in (10, 20):
        (tmp_path / f"{size}.sql").write_text(versioned(size))
    jobs = [("10", "racing"), ("20", "racing"), ("20", "beside")]
    processes = [start(site, tmp_path / f"{size}.sql", "--name", name) for size, name in jobs]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0, 0]
    assert customers_everywhere(site, publisher, "racing") in ({10}, {20})
    assert customers_everywhere(site, publisher, "beside") == {20}


def test_a_guests_open_transaction_cannot_hold_a_publication_up(site, publish, publisher):
    site.add("held", versioned(10), *TARGET)
    with connect(site.guest_url("shop")) as bystander:
        blocker = connect(site.guest_url("held"))
        blocker.begin()
        query(blocker, "SELECT * FROM customers")
        publish("held", versioned(20))
        assert query(bystander, "SELECT 1") == [(1,)]
    assert customers_everywhere(site, publisher, "held") == {20}


def test_remove_asks_first_and_keeps_the_scores(site, publisher):
    site.add("gone", versioned(37), *TARGET)
    sums = {file.name: file.sha256 for file in publisher.find("gone").files}
    dump = site.settings.paths.files / sums["gone.sqlite"]
    score = {"model": "guess", "metric": "accuracy", "value": 0.5}
    headers = {"Authorization": f"Bearer {site.token}"}
    httpx.post(f"{site.url}/api/v1/boards/gone.main/scores", json=score, headers=headers)

    def answer(text):
        command = [*RELARIUM, "remove", "gone"]
        return subprocess.run(command, input=text, env=site.env, capture_output=True, text=True)

    assert answer("").returncode == answer("n\n").returncode == 1
    assert customers_everywhere(site, publisher, "gone") == {37}
    assert "Removed gone" in answer("y\n").stdout

    assert "gone" not in publisher.published()
    assert site.guest_sql("SELECT 1 FROM meta.information WHERE database_name = 'gone'") == []
    with pytest.raises(pymysql.OperationalError, match="denied"):
        site.guest_sql("USE gone")
    assert not dump.exists()
    assert len(site.api("boards/gone.main/scores").json()["entries"]) == 1
    assert "no dataset named 'gone'" in site.refusal("remove", "gone", "--yes")

    site.add("gone", versioned(37), *TARGET)
    assert len(site.api("datasets/gone/tasks/main/scores").json()["entries"]) == 1
