"""A real `relarium up`, and the ways in which tests drive it."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import httpx
import pytest

from relarium.catalogue.accounts import admin_url, guest_url
from relarium.settings import Settings
from relarium.sql.connect import base_tables, connect, query, quote
from relarium.stack.mariadb import find_program
from relarium.stack.ports import LOOPBACK, free_port
from relarium_migration.pages import count_rows

ROOT = Path(__file__).parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"
RELARIUM = [sys.executable, "-m", "relarium"]

needs_corpus = pytest.mark.skipif(not CORPUS.exists(), reason="the corpus of dumps is absent")


@dataclass
class Site:
    home: Path
    port: int = field(default_factory=free_port)
    sql_port: int = field(default_factory=free_port)
    process: subprocess.Popen | None = None

    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def env(self):
        clean = {k: v for k, v in os.environ.items() if not k.startswith("RELARIUM_")}
        return clean | {"RELARIUM_HOME": str(self.home), "RELARIUM_URL": self.url}

    @property
    def settings(self):
        return Settings(home=self.home, db_host=LOOPBACK, db_port=self.sql_port)

    @property
    def log(self):
        return self.home.with_suffix(".log")

    @cached_property
    def token(self):
        return self.run("token", "create", "tester").stdout.strip()

    def admin_url(self, database=None):
        return admin_url(self.settings).set(database=database)

    def guest_url(self, database=None):
        return guest_url(self.settings).set(database=database)

    def admin_sql(self, sql, *arguments):
        with connect(self.admin_url()) as session:
            return query(session, sql, *arguments)

    def guest_sql(self, sql, *arguments):
        with connect(self.guest_url()) as session:
            return query(session, sql, *arguments)

    def api(self, path):
        return httpx.get(f"{self.url}/api/v1/{path}").raise_for_status()

    def run(self, *arguments, check=True, env=None):
        """Run `relarium` against this site."""
        command = [*RELARIUM, *map(str, arguments)]
        done = subprocess.run(command, env=self.env | (env or {}), capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def refusal(self, *arguments, env=None):
        """The one line with which a command fails."""
        done = self.run(*arguments, check=False, env=env)
        assert done.returncode in (1, 2), done.stdout + done.stderr
        assert len(done.stderr.splitlines()) == 1, done.stderr
        return done.stderr

    def add(self, name, sql, *options, check=True):
        path = self.home.parent / f"{name}.sql"
        path.write_bytes(sql if isinstance(sql, bytes) else sql.encode())
        return self.run("add", path, *options, check=check)

    def erase(self):
        """Free the disk. The logs stay."""
        for folder in (self.settings.paths.mariadb, self.settings.paths.files):
            shutil.rmtree(folder, ignore_errors=True)

    def plain_restore(self, database, sql, *options):
        """Load a dump as anyone would, with the client, into a database that is no dataset."""
        url = self.admin_url()
        self.admin_sql(f"CREATE OR REPLACE DATABASE {database}")
        login = [f"-h{url.host}", f"-P{url.port}", f"-u{url.username}"]
        command = [find_program("mariadb"), "--no-defaults", *login, *options, database]
        env = self.env | {"MYSQL_PWD": url.password, "LC_ALL": "C.UTF-8"}
        done = subprocess.run(command, input=sql, env=env, capture_output=True)
        assert done.returncode == 0, done.stderr

    def checksums(self, database):
        """The count of rows and the checksum of each table."""
        with connect(self.admin_url(database)) as session:
            return {
                table: (
                    count_rows(session, table),
                    query(session, f"CHECKSUM TABLE {quote(table)}")[0][1],
                )
                for table in base_tables(session, database)
            }

    @contextmanager
    def up(self, *options, env=None):
        ports = ["--port", str(self.port), "--sql-port", str(self.sql_port)]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*RELARIUM, "up", *ports, *options],
                env=self.env | (env or {}),
                stdout=log,
                stderr=log,
            )
        try:
            while "Relarium is up" not in self.log.read_text():
                assert self.process.poll() is None, self.log.read_text()
                time.sleep(0.05)
            yield self
        finally:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(120)


def wait_until(condition, seconds=60):
    """The first true result of `condition`. The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.1)
    return result


def shop_dump(customers=60, seed=0):
    """A customer's `tier` and `spend` follow from that customer's orders."""
    generator = random.Random(seed)
    people, orders = [], []
    for customer in range(1, customers + 1):
        tier = generator.choice(["basic", "gold"])
        amounts = [generator.uniform(5, 30) + 50 * (tier == "gold") for _ in range(3)]
        city = generator.choice(["Brno", "Plzeň", "Praha"])
        people.append(f"({customer},'{city}','{tier}',{sum(amounts):.2f})")
        orders += [f"({customer},{a:.2f},'2024-01-{generator.randint(1, 28):02}')" for a in amounts]
    return f"""
CREATE TABLE customers (
  id int PRIMARY KEY, city varchar(20), tier varchar(10), spend decimal(8,2)
);
CREATE TABLE orders (
  id int AUTO_INCREMENT PRIMARY KEY, customer_id int, amount decimal(8,2), placed date,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
);
INSERT INTO customers VALUES {",".join(people)};
INSERT INTO orders (customer_id, amount, placed) VALUES {",".join(orders)};
"""
