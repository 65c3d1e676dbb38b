"""Every entry that got its 201 is there after a crash, once."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import psutil
import pytest

from tests.stack import wait_until
from tests.webapp.desk import Desk, bearer

SUBMITTERS = 50
OPTIONS = ("--no-starter", "--no-learner")


def webapp(site):
    (server,) = [p for p in psutil.Process(site.process.pid).children() if "serve" in p.cmdline()]
    return server.pid


def mariadb(site):
    return int((site.settings.paths.run / "server").read_text().split()[0])


@pytest.mark.parametrize("victim", [webapp, mariadb])
def test_every_201_outlives_a_kill(new_site, victim):
    desk, stored = Desk(new_site, "busy"), {}

    def send(number, seed):
        query = {"model": f"model {number}", "seed": seed}
        return http.post(f"{desk.url}/predictions", params=query, content=files[number])

    def send_until_cut_off(number):
        for seed in count():
            try:
                answer = send(number, seed)
            except httpx.TransportError:
                break
            if answer.status_code != 201:
                assert answer.is_server_error, answer.text
                break
            stored[number, seed] = answer.json()["id"]
            if "starts again" in new_site.log.read_text():  # It never noticed the outage.
                break
        return number, seed

    def on_board():
        listed = [((int(e["model"].split()[1]), e["seed"]), e["id"]) for e in desk.entries()]
        assert set(Counter(run for run, _ in listed).values()) == {1}
        return dict(listed)

    with httpx.Client(timeout=120) as http, ThreadPoolExecutor(SUBMITTERS) as pool:
        with new_site.up(*OPTIONS):
            desk.publish()
            http.headers.update(bearer(new_site.token))
            files = [desk.predictions(wrong=number) for number in range(SUBMITTERS)]
            sending = pool.map(send_until_cut_off, range(SUBMITTERS))
            wait_until(lambda: len(stored) >= SUBMITTERS, seconds=120)
            os.kill(victim(new_site), signal.SIGKILL)
            unanswered = list(sending)

        with new_site.up(*OPTIONS):
            assert stored.items() <= on_board().items()
            for (number, _), entry in stored.items():
                kept = http.get(f"{new_site.url}/api/v1/entries/{entry}/predictions")
                assert kept.text == files[number]
            # A request that was cut off may have been stored, so its resend must not double it.
            for run, answer in zip(
                unanswered, pool.map(lambda r: send(*r), unanswered), strict=True
            ):
                stored[run] = answer.raise_for_status().json()["id"]
            assert on_board() == stored
