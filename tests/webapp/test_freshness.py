"""Workers keep what they have read, and yet no visitor sees a page from before a change."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from relarium_webapp.memory import Memory
from tests.webapp.desk import Desk, bearer


def test_each_worker_shows_a_change_at_once(new_site):
    def shown(word, *paths):
        """Each request has a connection of its own, so they spread over the workers."""
        return {word in httpx.get(new_site.url + path).text for path in paths * 6}

    lists = "/", "/search", "/statistics", "/api/v1/datasets"
    boards = "/dataset/fresh", "/board/fresh.main", "/leaderboard", "/api/v1/leaderboard"
    with new_site.up("--no-starter", "--no-learner", env={"RELARIUM_WORKERS": "2"}):
        assert shown("fresh", *lists) == {False}
        desk = Desk(new_site, "fresh").publish()
        assert shown("fresh", *lists) == {True}
        assert shown("Newcomer", *boards) == {False}
        entry = desk.submit(desk.predictions(), model="Newcomer").json()
        assert entry["rank"] == 1 and shown("Newcomer", *boards) == {True}
        httpx.delete(f"{new_site.url}/api/v1/entries/{entry['id']}", headers=bearer(new_site.token))
        assert shown("Newcomer", *boards) == {False}
        new_site.run("remove", "fresh", "--yes")
        assert shown("fresh", *lists) == {False}


def test_one_visitors_host_never_reaches_anothers_page(site):
    page = f"{site.url}/dataset/shop"
    assert "elsewhere.example" in httpx.get(page, headers={"Host": "elsewhere.example"}).text
    assert "elsewhere.example" not in httpx.get(page).text


def test_a_value_is_made_once_for_each_revision_and_a_failure_is_not_kept():
    memory, made = Memory(), []

    def recall(revision):
        return memory.recall("key", revision, lambda: made.append(revision) or revision)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(recall, [1] * 50)) == {1}
    with pytest.raises(ZeroDivisionError):
        memory.recall("key", 2, lambda: 1 / 0)
    assert (recall(2), recall(2), made) == (2, 2, [1, 2])
