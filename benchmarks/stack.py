"""A site of a benchmark's own."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from relarium.settings import Settings
from relarium.stack.ports import LOOPBACK, free_port

RELARIUM = [sys.executable, "-m", "relarium"]


@dataclass(frozen=True)
class Site:
    folder: Path
    port: int = field(default_factory=free_port)
    sql_port: int = field(default_factory=free_port)

    @property
    def settings(self) -> Settings:
        return Settings(home=self.folder / "home", db_host=LOOPBACK, db_port=self.sql_port)

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def env(self) -> dict[str, str]:
        clean = {k: v for k, v in os.environ.items() if not k.startswith("RELARIUM_")}
        return clean | {"RELARIUM_HOME": str(self.folder / "home")}

    def run(self, *arguments: str) -> str:
        return subprocess.check_output([*RELARIUM, *arguments], env=self.env, text=True).strip()

    @contextmanager
    def up(self) -> Iterator[None]:
        ports = [f"--port={self.port}", f"--sql-port={self.sql_port}"]
        command = [*RELARIUM, "up", *ports, "--no-starter", "--no-learner"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True) as stack:
            try:
                if not any("Relarium is up" in line for line in stack.stdout or ()):
                    raise SystemExit("The site did not start.")
                yield
            finally:
                stack.terminate()
