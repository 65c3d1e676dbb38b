import os
import signal
import socket
import stat
from contextlib import suppress

import httpx
import psutil
import pytest

from relarium.stack.mariadb import is_running
from relarium.stack.ports import LOOPBACK
from relarium.stack.service import MOST_RESTARTS, Service
from tests.stack import shop_dump, wait_until


def test_ctrl_c_leaves_no_process_and_a_second_start_keeps_everything(new_site):
    with new_site.up("--no-starter") as site:
        assert site.url in site.log.read_text()
        assert f"-P {site.sql_port} -u guest -pctu-relational" in site.log.read_text()
        site.add("shop", shop_dump(), "--target", "customers.tier")
        board = "datasets/shop/tasks/main/scores"
        entries = wait_until(lambda: site.api(board).json()["entries"], 120)
        children = psutil.Process(site.process.pid).children(recursive=True)
    assert site.process.returncode == 0
    assert len(children) >= 3
    assert [child for child in children if child.is_running()] == []
    assert "Traceback" not in site.log.read_text()

    with site.up("--no-starter", "--no-learner"):
        assert entries[0]["id"] in [entry["id"] for entry in site.api(board).json()["entries"]]
        assert site.guest_sql("SELECT COUNT(*) FROM shop.customers") == [(60,)]


def test_a_command_starts_mariadb_for_the_while(new_site):
    token = new_site.run("token", "create", "someone").stdout
    assert len(token.split()) == 1
    assert not is_running(new_site.settings.paths)
    secrets = [path for path in (new_site.home / "secrets").rglob("*") if path.is_file()]
    assert {stat.S_IMODE(path.stat().st_mode) for path in secrets} == {0o600}
    assert len({path.read_text() for path in secrets}) == 3


def test_a_killed_stack_does_not_block_the_next_command(new_site):
    with new_site.up("--no-starter", "--no-learner") as site:
        children = psutil.Process(site.process.pid).children(recursive=True)
        for process in (site.process, *children):
            process.send_signal(signal.SIGKILL)
    wait_until(lambda: not is_running(site.settings.paths))
    assert site.run("token", "create", "someone").stdout


@pytest.mark.parametrize(("taken", "option"), [("port", "--port"), ("sql_port", "--sql-port")])
def test_a_port_in_use_is_one_line(new_site, taken, option):
    with socket.create_server((LOOPBACK, getattr(new_site, taken))):
        line = new_site.refusal("up", "--port", new_site.port, "--sql-port", new_site.sql_port)
    assert f"Port {getattr(new_site, taken)} is in use" in line
    assert f" {option}." in line
    assert not is_running(new_site.settings.paths)


def test_no_other_server_shares_its_temporary_tables(site):
    assert site.admin_sql("SELECT @@tmpdir")[0][0].startswith(str(site.home))


def test_a_home_holds_one_site(site):
    assert "already runs" in site.refusal("up")
    assert site.api("datasets/shop").json()["row_count"] == 240


def test_a_command_beside_the_site_leaves_the_guest_password_alone(site):
    site.run("token", "create", "someone", env={"RELARIUM_GUEST_PASSWORD": "other"})
    assert site.guest_sql("SELECT 1") == [(1,)]


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def alive(site, word):
    children = filter(is_alive, psutil.Process(site.process.pid).children())
    return next((c for c in children if any(part.endswith(word) for part in c.cmdline())), None)


def health(site):
    with suppress(httpx.TransportError):
        return httpx.get(f"{site.url}/api/v1/datasets").status_code
    return None


def test_what_dies_starts_again_and_a_killed_stack_leaves_no_orphan(new_site):
    with new_site.up("--no-starter") as site:
        serving = alive(site, "serve")
        for word in ("mariadbd", "serve", "--watch"):
            dead, seen = wait_until(lambda word=word: alive(site, word)), set()
            dead.kill()
            wait_until(lambda dead=dead: not dead.is_running())
            wait_until(lambda seen=seen: seen.add(health(site)) or 200 in seen)
            assert seen <= {None, 200, 503}
            assert serving.is_running() == (word == "mariadbd")
        wait_until(lambda: alive(site, "--watch"))
        assert site.log.read_text().count("starts again") == 3
        children = psutil.Process(site.process.pid).children(recursive=True)
        site.process.kill()
        wait_until(lambda: not any(map(is_alive, children)))
    assert not is_running(site.settings.paths)


def test_a_service_that_keeps_dying_is_given_up(capsys):
    with Service("The broken one", ["relarium", "absent"], os.environ) as service:
        wait_until(lambda: not service.keep_running())
    assert capsys.readouterr().err.count("status 2, and starts again") == MOST_RESTARTS
