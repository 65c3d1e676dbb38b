"""`relarium learn` against a real site."""

import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import pytest

from relarium.api import Api
from relarium.stack.ports import LOOPBACK, free_port
from relarium_learner.jobs.lease import renewing
from relarium_learner.jobs.process import Budget, JobError, run_job
from tests.stack import RELARIUM, Site, shop_dump, wait_until

QUIET = ("--no-starter", "--no-learner")
STUCK = "import time\ndef stuck(size): time.sleep(600)"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its own, since a learner takes up every dataset."""
    site = Site(tmp_path_factory.mktemp("learn") / "home")
    (site.home.parent / "own.py").write_text(STUCK)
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


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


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
    options = ("--model", "constant")
    with (
        learning(site, logs[0], "--watch", *options) as first,
        learning(site, logs[1], "--watch", *options) as second,
    ):
        wait_until(lambda: all("Waiting for the site" in log.read_text() for log in logs), 300)
        with ExitStack() as stack:
            with paused(first), paused(second):
                stack.enter_context(site.up(*QUIET))
                for name, rows in (("broken", 20), ("shop", 60), ("mall", 90)):
                    site.add(name, shop_dump(rows), "--target", "customers.tier")
                site.admin_sql("DELETE FROM broken.orders")
                site.admin_sql("DELETE FROM broken.customers")
            wait_until(lambda: ">running<" in page(site))
            wait_until(
                lambda: page(site) and all("Nothing" in log.read_text() for log in logs), 300
            )
            for learner in (first, second):
                learner.terminate()
                assert learner.wait(60) == 0
            taken = [re.findall(r"Training constant on (\w+)", log.read_text()) for log in logs]
            assert all(taken) and sorted(taken[0] + taken[1]) == ["broken", "mall", "shop"]
            assert entries(site, "shop") == entries(site, "mall") == [("constant", "reproduced")]
            assert "The rows of customers" in page(site, "broken")

            again = site.run("learn", *options, env=signed(site)).stderr
            assert "Training" not in again and "--retry: constant on broken.main" in again
    assert all("Traceback" not in log.read_text() for log in logs)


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


def test_a_job_past_its_memory_is_recorded_and_a_retry_with_more_succeeds(site):
    learn = ("learn", "--model", "constant")
    assert site.run(*learn, "--memory", "20MB", env=signed(site), check=False).returncode == 1
    assert "stopped at its memory budget of 20.0 MB" in page(site)
    assert "open again: 1." in site.run(*learn, "--retry", env=signed(site)).stderr
    assert ("constant", "reproduced") in entries(site, "shop")
    assert "memory budget" not in page(site)


def test_a_crash_shows_its_kind_alone_and_the_next_job_runs(site, tmp_path):
    (tmp_path / "torch.py").write_text("raise KeyError('a private word')")
    damaged = signed(site) | {"PYTHONPATH": str(tmp_path)}
    done = site.run("learn", "--model=saint", "--model=tabnet", env=damaged, check=False)
    assert done.returncode == 1 and "failed: tabnet on shop.main, saint on" in done.stderr
    assert page(site).count("crashed with KeyError") == 2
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


def test_a_network_reaches_the_board(site):
    site.run("learn", "--model", "mlp", "--budget", 30, env=signed(site))
    assert ("mlp", "reproduced") in entries(site, "shop")
