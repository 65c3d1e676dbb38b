"""A real PostgreSQL server of the test's own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from relarium.stack.ports import LOOPBACK, free_port


@contextmanager
def postgres_server():
    """Its address, without a database. Its superuser is `owner`, with the password `hunter2`."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("PostgreSQL is not installed; `make test` installs it.")
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text("hunter2")
        Path(folder, "password").chmod(0o644)
        login = ["-U", "owner", "--pwfile=password", "-A", "scram-sha-256"]
        run("initdb", *login, "-E", "UTF8", "--no-locale", "--no-sync")
        port = free_port()
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h {LOOPBACK} -p {port} -k ''")
        try:
            yield f"postgresql://owner:hunter2@{LOOPBACK}:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
