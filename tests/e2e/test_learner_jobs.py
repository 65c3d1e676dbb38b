"""`relarium learn` against a real site."""

import signal
import subprocess

import psutil

from tests.stack import RELARIUM, shop_dump, wait_until

QUIET = ("--no-starter", "--no-learner")


def entries(site, dataset):
    listed = site.api(f"datasets/{dataset}/tasks/main/scores").json()["entries"]
    return sorted((entry["model"], entry["provenance"]) for entry in listed)


def test_learn_fills_the_boards_once_and_skips_what_fails(new_site):
    with new_site.up(*QUIET) as site:
        site.add("broken", shop_dump(20), "--target", "customers.tier")
        site.add("shop", shop_dump(), "--target", "customers.tier")
        site.admin_sql("DELETE FROM broken.orders")
        site.admin_sql("DELETE FROM broken.customers")
        assert "token" in site.refusal("learn")
        token = {"RELARIUM_TOKEN": site.token}

        first = site.run("learn", "--budget", 20, env=token, check=False)
        assert first.returncode == 1
        assert [line for line in first.stderr.splitlines() if line.startswith("Training")] == [
            f"Training {model} on {dataset}.main."
            for model in ("constant", "dbformer")
            for dataset in ("broken", "shop")
        ]
        assert "Skipping constant on broken.main: The rows of customers" in first.stderr
        assert entries(site, "shop") == [("constant", "scored"), ("dbformer", "scored")]

        assert "shop" not in site.run("learn", env=token, check=False).stderr


def test_a_watch_waits_for_the_site_takes_up_a_new_dataset_and_stops_cleanly(new_site, tmp_path):
    site, log = new_site, tmp_path / "learner.log"
    site.run("init")
    env = site.env | {"RELARIUM_TOKEN_FILE": str(site.settings.paths.learner_token)}
    with log.open("w") as output:
        watch = subprocess.Popen([*RELARIUM, "learn", "--watch"], env=env, stderr=output)
    try:
        wait_until(lambda: "Waiting for the site" in log.read_text())
        with site.up(*QUIET):
            wait_until(lambda: "Nothing to do" in log.read_text())
            site.add("shop", shop_dump(), "--target", "customers.tier")
            wait_until(lambda: "Training dbformer" in log.read_text())
            assert entries(site, "shop") == [("constant", "reproduced")]
            (job,) = wait_until(psutil.Process(watch.pid).children)
            assert job.nice() > psutil.Process().nice() or job.nice() == 19
            watch.send_signal(signal.SIGTERM)
            assert watch.wait(60) == 0
            assert not job.is_running()
    finally:
        watch.terminate()
        watch.wait()
    assert "Traceback" not in log.read_text()
