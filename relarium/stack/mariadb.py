"""A private `mariadbd` under `RELARIUM_HOME`.

Any number of commands share it: the first to come starts it, and the last to leave stops it. Each
holds a shared lock on `users.lock` meanwhile. The server itself inherits the lock on
`server.lock`, which so tells whether it runs, whatever became of the command that started it.
"""

import fcntl
import getpass
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from relarium.catalogue.accounts import ADMIN
from relarium.errors import RelariumError
from relarium.home import Home, shipped
from relarium.locks import is_locked, lock_file, locked, try_lock
from relarium.sql.connect import DatabaseError, connect, sql_url
from relarium.stack.ports import LOOPBACK, free_port, require_port

_AS_ROOT = ["--user=root"] if os.geteuid() == 0 else []


@dataclass(frozen=True)
class Server:
    port: int
    is_new: bool
    """Whether this command started it."""


def find_program(name: str) -> str:
    path = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/libexec"])
    if program := shutil.which(name, path=path):
        return program
    raise RelariumError(
        f"{name} is not installed. Install MariaDB 10.11 or later: "
        "`apt install mariadb-server-core mariadb-client`, or `brew install mariadb`."
    )


def is_running(home: Home) -> bool:
    return is_locked(home.run / "server.lock")


def log_path(home: Home) -> Path:
    return home.logs / "mariadb.log"


@contextmanager
def private_server(home: Home, port: int | None = None) -> Iterator[Server]:
    """With no port, a running server will do as it is, and a new one takes any free port."""
    with lock_file(home.run / "users.lock") as users:
        try:
            with locked(home.run / "turn.lock"):
                if is_running(home) and port not in (None, _pid_and_port(home)[1]):
                    if not try_lock(users):
                        print("Waiting for the command that is using MariaDB…", file=sys.stderr)
                        fcntl.flock(users, fcntl.LOCK_EX)
                    _stop(home)
                fcntl.flock(users, fcntl.LOCK_SH)
                is_new = not is_running(home)
                if is_new:
                    _start(home, port or free_port())
                server = Server(_wait_until_ready(home), is_new)
            yield server
        finally:
            fcntl.flock(users, fcntl.LOCK_UN)
            stop_if_unused(home)


def stop_if_unused(home: Home) -> None:
    with locked(home.run / "turn.lock"), lock_file(home.run / "users.lock") as users:
        if try_lock(users):
            _stop(home)


def revive(home: Home, port: int) -> None:
    """For a user of the server, after it has died."""
    with locked(home.run / "turn.lock"):
        if not is_running(home):
            with suppress(ChildProcessError):
                os.waitpid(_pid_and_port(home)[0], 0)
            _start(home, port)
        _wait_until_ready(home)


def running_port(home: Home) -> int | None:
    return _pid_and_port(home)[1] if is_running(home) else None


def _pid_and_port(home: Home) -> tuple[int, int]:
    pid, port = (home.run / "server").read_text().split()
    return int(pid), int(port)


def _environment(home: Home) -> dict[str, str]:
    """A starting server deletes the temporary tables that it finds, which crashes their owner."""
    own = home.work / "mariadb"
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    return os.environ | {"TMPDIR": str(own)}


def _install(home: Home) -> None:
    draft = home.mariadb.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    command = [
        find_program("mariadb-install-db"),
        "--no-defaults",
        f"--datadir=./{draft.name}",  # The script mishandles a path with spaces.
        "--skip-test-db",
        "--skip-name-resolve",
        f"--auth-root-socket-user={getpass.getuser()}",
    ]
    with log_path(home).open("ab") as log:
        if subprocess.call(command, cwd=home.root, env=_environment(home), stdout=log, stderr=log):
            raise RelariumError(f"MariaDB could not make its data folder. See {log_path(home)}.")
    draft.rename(home.mariadb)


def _start(home: Home, port: int) -> None:
    program = find_program("mariadbd")
    require_port(LOOPBACK, port, "--sql-port")
    home.logs.mkdir(exist_ok=True)
    if not home.mariadb.exists():
        _install(home)
    # A copy, because MariaDB passes over a settings file that everyone can write to.
    settings = _write_private(
        home.run / "mariadb.cnf", shipped("migration/mariadb.cnf").read_text()
    )
    admin = f"{ADMIN}@'{LOOPBACK}'"
    first_statements = _write_private(
        home.run / "init.sql",
        f"CREATE OR REPLACE USER {admin} IDENTIFIED BY '{home.admin_password.read_text()}';\n"
        f"GRANT ALL ON *.* TO {admin} WITH GRANT OPTION;\n",
    )
    command = [
        program,
        f"--defaults-file={settings}",
        f"--datadir={home.mariadb}",
        "--socket=mariadb.sock",  # In the data folder; a whole path might not fit in 107 bytes.
        f"--bind-address={LOOPBACK}",
        f"--port={port}",
        f"--init-file={first_statements}",
        *_AS_ROOT,
    ]
    with lock_file(home.run / "server.lock") as alive, log_path(home).open("ab") as log:
        fcntl.flock(alive, fcntl.LOCK_EX)
        process = subprocess.Popen(
            command,
            env=_environment(home),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[alive.fileno()],
            start_new_session=True,  # Ctrl-C must reach its users first.
        )
        (home.run / "server").write_text(f"{process.pid} {port}")


def _write_private(path: Path, text: str) -> Path:
    path.touch(mode=0o600)
    path.write_text(text)
    return path


def _wait_until_ready(home: Home) -> int:
    """There is no time limit: recovery after a crash takes as long as it takes."""
    _, port = _pid_and_port(home)
    url = sql_url(LOOPBACK, port, ADMIN, home.admin_password.read_text())
    while is_running(home):
        try:
            connect(url).close()
        except DatabaseError as error:
            if "Access denied" in str(error):
                raise
            time.sleep(0.05)
        else:
            (home.run / "init.sql").unlink(missing_ok=True)
            return port
    raise RelariumError(f"MariaDB stopped while starting. See {log_path(home)}.")


def _stop(home: Home) -> None:
    if not is_running(home):
        return
    pid, _ = _pid_and_port(home)
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
    with locked(home.run / "server.lock"), suppress(ChildProcessError):
        os.waitpid(pid, 0)
