"""Restoring and publishing a dump, beside `mariadb < dump` on the same server, in one run."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Annotated

import typer

from benchmarks.report import report
from relarium.catalogue.accounts import admin_url
from relarium.settings import Settings
from relarium.sql.connect import connect, drop_database, query
from relarium.stack.mariadb import find_program
from relarium.stack.provision import operating
from relarium_migration.notes import Notes
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Workshop
from relarium_migration.sources.dumps import Dump
from relarium_migration.staging import STAGING, clear_staging, staging_area
from relarium_migration.starters import Starter

GROWTH = 10
_NAME = "measured"
_TARGET = "orders.o_totalprice"


@dataclass(frozen=True)
class Bench:
    settings: Settings

    def make_dump(self, scale: float) -> Path:
        """TPC-H with its keys, as `mariadb-dump` writes it by default."""
        path = self.settings.paths.root / f"tpch-{scale:g}.sql"
        with staging_area(admin_url(self.settings)) as url, TemporaryDirectory() as folder:
            workshop = Workshop(url, Path(folder), SchemaFile(), Notes())
            Starter("tpchgen-cli", scale).load(workshop)
            self._client("mariadb-dump", f"--result-file={path}", STAGING)
        self._clear()
        return path

    def plain(self, dump: Path) -> float:
        with connect(admin_url(self.settings)) as session:
            query(session, "CREATE DATABASE plain")
        with dump.open("rb") as file:
            return self._timed(lambda: self._client("mariadb", "plain", stdin=file))

    def restore(self, dump: Path) -> float:
        def work() -> None:
            with staging_area(admin_url(self.settings)) as url:
                Dump(dump).load(Workshop(url, dump.parent, SchemaFile(), Notes()))

        return self._timed(work)

    def publish(self, dump: Path, target: str | None) -> tuple[float, float]:
        """The whole command, from its start: seconds, and peak memory in megabytes."""
        options = ["--target", target] if target else []
        measured = self._relarium("add", str(dump), "--name", _NAME, *options)
        self._relarium("remove", _NAME, "--yes")
        return measured

    def publish_then_bind(self, dump: Path, size: str) -> dict[str, float]:
        """A task holds its labelled rows in memory, so its share is measured apart."""
        data = self._relarium("add", str(dump), "--name", _NAME)
        task = self._relarium("task", "add", _NAME, "--target", _TARGET)
        self._relarium("remove", _NAME, "--yes")
        names = ("data_seconds", "data_peak_mb", "task_seconds", "task_peak_mb")
        return {f"{size}_{name}": value for name, value in zip(names, data + task, strict=True)}

    def _timed(self, work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
        self._clear()
        return seconds

    def _clear(self) -> None:
        with connect(admin_url(self.settings)) as session:
            clear_staging(session)
            drop_database(session, "plain")

    def _client(self, program: str, *arguments: str, stdin: IO[bytes] | None = None) -> None:
        url = admin_url(self.settings)
        login = [f"-h{url.host}", f"-P{url.port}", f"-u{url.username}"]
        command = [find_program(program), "--no-defaults", *login, *arguments]
        environment = os.environ | {"MYSQL_PWD": str(url.password)}
        subprocess.run(command, stdin=stdin, env=environment, check=True)

    def _relarium(self, *arguments: str) -> tuple[float, float]:
        environment = {k: v for k, v in os.environ.items() if not k.startswith("RELARIUM_")}
        environment["RELARIUM_HOME"] = str(self.settings.home)
        # A child's peak counts its parent's memory at the fork, so a small process goes between.
        measure = (
            "import resource, subprocess, sys;"
            "subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-c", measure, sys.executable, "-m", "relarium", *arguments]
        started = time.perf_counter()
        peak = int(subprocess.check_output(command, env=environment))
        return time.perf_counter() - started, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main(
    dump: Annotated[
        Path | None, typer.Option(exists=True, help="A plain dump with no USE. By default, TPC-H.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="The task to publish with that dump.")] = None,
    scale: Annotated[float, typer.Option(help="Of TPC-H; 0.15 has 1.3 million rows.")] = 0.15,
    repeats: Annotated[int, typer.Option(min=1, help="Rounds, of which the median counts.")] = 3,
    growth: Annotated[bool, typer.Option(help="Also publish TPC-H at ten times the size.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """`ratios` says how many times better Relarium is: than the client, or than linear growth."""
    with (
        TemporaryDirectory() as home,
        operating(Settings(home=Path(home), db_host=None)) as settings,
    ):
        bench = Bench(settings)
        small = dump or bench.make_dump(scale)
        target = target if dump else _TARGET
        rounds = [
            (bench.plain(small), bench.restore(small), *bench.publish(small, target))
            for _ in range(repeats)
        ]
        plain, restore, publish, megabytes = map(statistics.median, zip(*rounds, strict=True))
        figures = {
            "dump_mb": small.stat().st_size / 1e6,
            "plain_seconds": plain,
            "restore_seconds": restore,
            "publish_seconds": publish,
            "publish_peak_mb": megabytes,
        }
        ratios = {"restore": plain / restore, "publish": plain / publish}
        if growth and dump is None:
            figures |= bench.publish_then_bind(small, "single")
            figures |= bench.publish_then_bind(bench.make_dump(scale * GROWTH), "tenfold")
            for ratio, figure, allowed in (("time", "seconds", GROWTH), ("memory", "peak_mb", 1)):
                single, tenfold = (
                    figures[f"{size}_data_{figure}"] for size in ("single", "tenfold")
                )
                ratios[f"tenfold_{ratio}"] = allowed * single / tenfold
    report(figures, ratios, as_json)


if __name__ == "__main__":
    typer.run(main)
