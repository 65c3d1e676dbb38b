"""The routes by which learners share out work. Each test has models of its own."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from relarium.api import Api
from relarium.catalogue.tables import open_catalogue
from relarium.catalogue.tokens import create_token, revoke_token
from relarium.errors import RelariumError
from relarium.records import JobState
from tests.stack import Site, shop_dump, wait_until
from tests.webapp.desk import Desk, bearer, refusal
from tests.webapp.test_pages import words

RUNNING, WAITING, FAILED, DONE = JobState


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its own, since a claim looks at every dataset."""
    site = Site(tmp_path_factory.mktemp("jobs") / "home")
    with site.up("--no-starter", "--no-learner", env={"RELARIUM_WORKERS": "2"}):
        site.add("large", shop_dump(90), "--target", "customers.tier")
        Desk(site, "small").publish()
        yield site
    site.erase()


@pytest.fixture
def own(site):
    with Api(site.url, site.settings.paths.learner_token.read_text().strip()) as api:
        yield api


@pytest.fixture
def stranger(site):
    with Api(site.url, site.token) as api:
        yield api


def operate(site, action, name):
    catalogue = open_catalogue(site.admin_url())
    with catalogue.begin() as connection:
        result = action(connection, name)
    catalogue.dispose()
    return result


def page(site):
    return httpx.get(f"{site.url}/dataset/small/task/main").raise_for_status().text


def row(site, model):
    """The words of the model's first line in the page's table of jobs."""
    lines = page(site).partition('id="jobs"')[2].partition("</table>")[0].split("<tr>")
    return next((words(line) for line in lines if f"<td>{model}</td>" in line), "")


def expire(site, job):
    site.admin_sql("UPDATE relarium.jobs SET expires_at = '2000-01-01' WHERE id = %s", job.id)


def test_cheap_models_go_first_and_then_small_datasets(own):
    claimed = [str(job) for job in iter(lambda: own.claim_job(["z", "a"]), None)]
    assert claimed == [f"{m} on {d}.main" for m in "za" for d in ("small", "large")]


def test_a_crowd_on_two_workers_gets_each_job_once(site):
    models = [f"crowd{number}" for number in range(15)]
    tokens = [operate(site, create_token, name) for name in ("one", "two")]

    def drain(token):
        with Api(site.url, token) as api:
            return [str(job) for job in iter(lambda: api.claim_job(models), None)]

    with ThreadPoolExecutor(6) as pool:
        claimed = [job for jobs in pool.map(drain, tokens * 3) for job in jobs]
    assert len(claimed) == len(set(claimed)) == 30


def test_a_dead_learners_job_is_taken_again_three_times_in_all(site, own):
    first = own.claim_job(["dead"], seconds=2)
    assert own.claim_job(["dead"]).dataset == "large"
    assert "running" in row(site, "dead")
    wait_until(lambda: not row(site, "dead"))  # Nothing is written meanwhile.
    second = own.claim_job(["dead"])
    assert (second.id, second.attempts) == (first.id, 2)
    with pytest.raises(RelariumError, match="has ended"):
        own.update_job(first, FAILED, "Too late.")
    expire(site, second)
    expire(site, own.claim_job(["dead"]))
    assert own.claim_job(["dead"]) is None
    assert "fell silent in each of 3 attempts" in row(site, "dead")
    assert own.retry_jobs(["dead"]) == 1
    assert own.claim_job(["dead"]).attempts == 1


def test_a_renewal_holds_a_job_and_giving_it_back_costs_no_attempt(site, own):
    job = own.claim_job(["held"], seconds=1)
    own.update_job(job, RUNNING, seconds=600)
    time.sleep(2.1)
    assert own.claim_job(["held"]).dataset == "large"
    for _ in range(4):
        assert own.update_job(job, WAITING) == own.update_job(job, WAITING)
        job = own.claim_job(["held"])
        assert (job.dataset, job.attempts) == ("small", 1)


def test_an_entry_settles_a_job_until_it_is_withdrawn(site, own, stranger):
    job = own.claim_job(["made"])
    entry = own.submit("small", Desk(site, "small").predictions().encode(), model="made")
    own.update_job(job, DONE)
    assert stranger.claim_job(["made"]).dataset == "large"
    assert own.claim_job(["made"]).dataset == "large"
    assert own.claim_job(["made"]) is None
    own.withdraw(entry)
    assert own.claim_job(["made"]).dataset == "small"


def test_a_stranger_neither_blocks_the_sites_learner_nor_speaks_as_it(site, own):
    with Api(site.url, operate(site, create_token, "visitor")) as visitor:
        visitor.claim_job(["leased"], seconds=3600)
        visitor.update_job(visitor.claim_job(["spoilt"]), FAILED, "<b>Bold</b> words.")
        visitor.submit("small", Desk(site, "small").predictions().encode(), model="sent")
        assert "visitor" in row(site, "spoilt") and "own" not in row(site, "spoilt")
        assert "&lt;b&gt;Bold" in page(site)
        for model in ("leased", "spoilt", "sent"):
            job = own.claim_job([model])
            assert job.dataset == "small"
        assert "own" in row(site, "sent")
        with pytest.raises(RelariumError, match="Only the token"):
            visitor.update_job(job, FAILED, "Not mine.")
        own.update_job(job, FAILED, "Mine.")
        assert visitor.retry_jobs(["sent"]) == 0
    operate(site, revoke_token, "visitor")
    assert "Bold" not in page(site)


def test_a_failure_binds_its_own_token_until_it_is_retried(site, own, stranger):
    assert not row(site, "failing")
    own.update_job(own.claim_job(["failing"]), FAILED, "No luck.")
    assert "No luck." in row(site, "failing")
    assert own.claim_job(["failing"]).dataset == "large"
    assert own.claim_job(["failing"]) is None
    assert stranger.claim_job(["failing"]).dataset == "small"
    assert own.retry_jobs(["other"]) == 0
    assert own.retry_jobs(["failing"]) == 1
    assert "No luck." not in page(site)
    assert own.claim_job(["failing"]).dataset == "small"


def test_a_new_version_starts_afresh(site, own):
    own.update_job(own.claim_job(["old"]), FAILED, "Bad rows.")
    running = own.claim_job(["older"])
    Desk(site, "small").publish(seed=1)
    with pytest.raises(RelariumError, match="The task has changed"):
        own.update_job(running, RUNNING)
    assert own.jobs("small.main") == []
    assert own.retry_jobs(["old"]) == 0
    assert own.claim_job(["old"]).dataset == "small"


def test_mistakes_get_one_line(site, stranger):
    url, job = f"{site.url}/api/v1/jobs", stranger.claim_job(["mistaken"])
    with httpx.Client(headers=bearer(site.token)) as web:
        refusal(httpx.post(f"{url}/claim", json={"models": ["a"]}), 401)
        for body in ({"models": []}, {"models": ["a\0"]}, {"models": ["a"], "seconds": 10**6}):
            refusal(web.post(f"{url}/claim", json=body), 422)
        refusal(web.post(f"{url}/claim", content=" " * 1_000_001), 413)
        change = {"lease": job.lease, "state": "failed"}
        for cause in ("x" * 501, "two\nlines"):
            assert "cause" in refusal(
                web.patch(f"{url}/{job.id}", json=change | {"cause": cause}), 422
            )
        refusal(web.patch(f"{url}/{10**30}", json=change), 404)
        refusal(web.patch(f"{url}/{job.id}", json=change | {"lease": 10**30}), 409)
        refusal(web.get(url, params={"board": "none"}), 404)


def test_an_idle_claim_reads_no_entry_and_writes_nothing(site, own):
    """With 150 datasets and 100,000 scores."""
    name, board = "CONCAT('copy', seq)", "CONCAT('copy', seq, '.main')"
    copies = "relarium.seq_0_to_147"
    version = own.task("large").version
    for statement in (
        f"""INSERT INTO relarium.datasets SELECT {name}, JSON_SET(record, '$.name', {name}),
            `schema`, recipe, 0 FROM relarium.datasets, {copies} WHERE name = 'large'""",
        f"INSERT INTO relarium.boards SELECT {board}, {name}, '{version}', 1 FROM {copies}",
        f"""INSERT INTO relarium.board_versions SELECT {board}, version,
            JSON_SET(definition, '$.dataset', {name}), folds_sha256, answers_sha256, created_at
            FROM relarium.board_versions, {copies} WHERE board = 'large.main'""",
        f"""INSERT INTO relarium.entries (board, version, model, token_id, provenance, metrics,
            intervals, details, ignored_rows, digest, created_at)
            SELECT CONCAT('copy', seq % 148, '.main'), '{version}', CONCAT('many', seq DIV 148),
            1, 'reproduced', '{{}}', '{{}}', '{{}}', 0, seq, NOW() FROM relarium.seq_1_to_100000""",
        "UPDATE relarium.revisions SET number = number + 1",
    ):
        site.admin_sql(statement)

    def counters():
        read = site.admin_sql("SHOW GLOBAL STATUS LIKE 'Handler_read%'")
        revised = site.admin_sql("SELECT SUM(number) FROM relarium.revisions")
        return sum(int(count) for _, count in read), revised

    models = [f"many{number}" for number in range(1, 13)]
    try:
        assert len(own.datasets()) == 150
        assert len(list(iter(lambda: own.claim_job(models), None))) == 2 * len(models)
        before = counters()
        assert [own.claim_job(models) for _ in range(10)] == [None] * 10
        after = counters()
        assert after[0] - before[0] < 10_000 and after[1] == before[1]
    finally:
        site.admin_sql("UPDATE relarium.boards SET open = 0 WHERE name LIKE 'copy%'")
        site.admin_sql("UPDATE relarium.revisions SET number = number + 1")
