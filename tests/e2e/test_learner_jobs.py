"""`relarium learn` against a real site."""

import re
import signal
import subprocess
from contextlib import contextmanager

import httpx
import psutil
import pytest

from relarium.api import Api
from relarium.stack.ports import LOOPBACK, free_port
from relarium_learner.jobs.lease import renewing
from relarium_learner.jobs.process import Budget, JobError, run_job
from tests.stack import RELARIUM, Site, shop_dump, wait_until

QUIET = ("--no-starter", "--no-learner")
# Models of a user's own. They act when they are looked up, once the rows are read.
OWN_MODELS = """
import time

def stuck(size):
    time.sleep(600)

def greedy(size):
    held = b"x" * 2_000_000_000
    time.sleep(600)

def crashing(size):
    raise KeyError("a private word")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its own, since a learner takes up every dataset."""
    site = Site(tmp_path_factory.mktemp("learn") / "home")
    (site.home.parent / "own.py").write_text(OWN_MODELS)
    with site.up(*QUIET):
        site.add("shop", shop_dump(), "--target", "customers.tier")
        yield site
    site.erase()


def signed(site):
    token = site.settings.paths.learner_token
    return {"RELARIUM_TOKEN_FILE": str(token), "PYTHONPATH": str(site.home.parent)}


@contextmanager
def learning(site, log, *options):
    with log.open("w") as output:
        command = [*RELARIUM, "learn", *options]
        process = subprocess.Popen(command, env=site.env | signed(site), stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def entries(site, dataset):
    listed = site.api(f"datasets/{dataset}/tasks/main/scores").json()["entries"]
    return sorted((entry["model"], entry["provenance"]) for entry in listed)


def jobs(site, model):
    return [job for job in site.api("jobs").json() if job["model"] == model]


def page(site, dataset="shop"):
    return httpx.get(f"{site.url}/dataset/{dataset}/task/main").raise_for_status().text


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_two_learners_share_the_work_and_skip_what_fails(new_site, tmp_path):
    site, logs = new_site, [tmp_path / "first.log", tmp_path / "second.log"]
    site.run("init")
    options = ("--watch", "--model", "mlp", "--model", "constant", "--budget", "600")
    with learning(site, logs[0], *options) as first, learning(site, logs[1], *options) as second:
        wait_until(lambda: all("Waiting for the site" in log.read_text() for log in logs))
        for learner in (first, second):
            learner.send_signal(signal.SIGSTOP)
        with site.up(*QUIET):
            try:
                site.add("broken", shop_dump(20), "--target", "customers.tier")
                site.add("shop", shop_dump(), "--target", "customers.tier")
                site.admin_sql("DELETE FROM broken.orders")
                site.admin_sql("DELETE FROM broken.customers")
            finally:
                for learner in (first, second):
                    learner.send_signal(signal.SIGCONT)
            wait_until(lambda: ">running<" in page(site))
            wait_until(lambda: page(site) and len(entries(site, "shop")) == 2, 600)
            wait_until(lambda: page(site, "broken").count("The rows of customers") == 2)
            assert entries(site, "shop") == [("constant", "reproduced"), ("mlp", "reproduced")]

            again = site.run("learn", "--model", "constant", env=signed(site)).stderr
            assert "Training" not in again and "--retry: constant on broken.main" in again
            retried = site.run(
                "learn", "--model=constant", "--retry", env=signed(site), check=False
            )
    assert (first.returncode, second.returncode) == (0, 0)
    assert "open again: 1." in retried.stderr
    before = [log.read_text().partition("Skipping constant on broken")[0] for log in logs]
    taken = [re.findall(r"Training (\w+ on \w+)", log.read_text()) for log in logs]
    assert all(taken) and all("Traceback" not in text for text in before)
    # The retry goes to whichever of the three learners asks first.
    assert sorted(taken[0] + taken[1] + re.findall(r"Training (\w+ on \w+)", retried.stderr)) == [
        *("constant on broken", "constant on broken", "constant on shop"),
        *("mlp on broken", "mlp on shop"),
    ]


def test_a_stop_gives_the_job_back_and_a_kill_leaves_it_to_its_lease(site, tmp_path):
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with learning(site, tmp_path / "log", "--model", "own:stuck") as learner:
            (job,) = wait_until(psutil.Process(learner.pid).children)
            assert job.nice() > psutil.Process().nice() or job.nice() == 19
            assert [held["attempts"] for held in jobs(site, "own:stuck")] == [1]
            learner.send_signal(stop)
            assert learner.wait(60) == status
        wait_until(lambda job=job: has_ended(job))
        assert "Traceback" not in (tmp_path / "log").read_text()
    said = site.run("learn", "--model", "own:stuck", env=signed(site)).stderr
    assert "Other learners hold own:stuck on shop.main" in said
    site.admin_sql("UPDATE relarium.jobs SET expires_at = '2000-01-01'")
    with learning(site, tmp_path / "log", "--model", "own:stuck"):
        assert wait_until(lambda: jobs(site, "own:stuck"))[0]["attempts"] == 2


def test_a_job_past_its_memory_or_a_crash_is_recorded_and_the_next_one_runs(site):
    models = ("--model=own:greedy", "--model=own:crashing", "--model=constant")
    done = site.run("learn", *models, "--memory", "1.5GB", env=signed(site), check=False)
    assert done.returncode == 1
    assert entries(site, "shop") == [("constant", "reproduced")]
    assert "stopped at its memory budget of 1.5 GB" in jobs(site, "own:greedy")[0]["cause"]
    assert "memory budget" in page(site) and "crashed with KeyError" in page(site)
    assert "private word" in done.stderr and "private word" not in page(site)


def test_a_lease_is_renewed_until_the_site_refuses_and_a_stuck_job_is_stopped(site, monkeypatch):
    monkeypatch.setenv("RELARIUM_TOKEN", site.token)
    with Api(site.url) as api:
        job = api.claim_job(["sage"], seconds=1)
        with renewing(site.url, job) as lost:
            wait_until(
                lambda: any(j.id == job.id and j.expires_at > job.expires_at for j in api.jobs())
            )
            with pytest.raises(JobError, match="past its time budget"):
                run_job(job, site.url, Budget(1, 10**10, grace=-1), lost)
            site.admin_sql("UPDATE relarium.jobs SET lease = lease + 1 WHERE id = %s", job.id)
            assert lost.wait(60)
            with pytest.raises(JobError, match="cancelled"):
                run_job(job, site.url, Budget(600, 10**10), lost)


def test_a_mistake_is_one_line_and_claims_nothing(site):
    assert "token" in site.refusal("learn", "--model", "mlp")
    assert "'dbformer'" in site.refusal("learn", "--model", "dbfromer")
    nowhere = {"RELARIUM_SQL_URL": f"mysql://guest:hidden@{LOOPBACK}:{free_port()}"}
    line = site.refusal("learn", "--model", "mlp", env=signed(site) | nowhere)
    assert "Cannot connect" in line and "hidden" not in line
    assert site.admin_sql("SELECT id FROM relarium.jobs WHERE model = 'mlp'") == []
