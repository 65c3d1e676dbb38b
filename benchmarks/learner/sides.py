"""Runs each side in a process of its own, and lets them take turns."""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.learner.contest import Contest
from benchmarks.peers import ROOT, install_with_conda
from relarium.client import Client
from relarium.task import visible_schema
from relarium_learner.data.detection import detect
from relarium_learner.data.meaning import PLAIN, Meaning
from relarium_learner.site import fetch_source

ROUNDS = 3
_CONDA = ("python=3.11", "pytorch=2.7.1=cpu*", "pyg-lib", "pytorch_sparse")
_PEER = (
    "redelex==0.6.2",
    "relbench<3",
    "pandas<3",
    "datasets",
    "pytorch-frame",
    "torch-geometric",
    "sentence-transformers",
)
_OURS = ("connectorx", "httpx", "numba", "polars", "pydantic-settings", "safetensors")
"""So that our side can run on the peer's torch."""


@dataclass(frozen=True)
class Worker:
    process: "subprocess.Popen[str]"

    def ask(self, *command: object) -> float:
        assert self.process.stdin is not None and self.process.stdout is not None
        print(json.dumps(command), file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"{self.process.args!r} stopped at {command[0]}.")
        return float(answer)


@contextmanager
def worker(module: str, on_peers_torch: bool) -> Iterator[Worker]:
    """On one thread of the CPU."""
    python = sys.executable
    if on_peers_torch:
        python = str(install_with_conda("redelex", _CONDA, (*_PEER, *_OURS)) / "python")
    settings = {
        "OMP_NUM_THREADS": "1",
        "POLARS_MAX_THREADS": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "HF_HUB_OFFLINE": "1",
    }
    settings |= {
        "PYTHONPATH": f"{ROOT}:{ROOT / 'learner'}",
        "TQDM_DISABLE": "1",
        "PYTHONWARNINGS": "ignore",
    }
    with subprocess.Popen(
        [python, "-m", f"benchmarks.learner.{module}"],
        env=os.environ | settings,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Worker(process)


def make_contest(
    client: Client, board: str, folder: Path, fan_out: list[int], batch: int
) -> Contest:
    task = client.task(*board.split("."))
    source = fetch_source(client, task)
    meanings = detect(source.problem().read_database().past())
    (folds := folder / f"{board}.csv").write_bytes(source.folds)
    return Contest(
        url=source.url.render_as_string(hide_password=False),
        target_table=task.target.table,
        target_column=task.target.column,
        classes=len(task.classes),
        columns={
            table: {
                c: m if m is Meaning.NUMERICAL else Meaning.CATEGORICAL
                for c, m in one.items()
                if m in PLAIN
            }
            for table, one in meanings.items()
        },
        keys=[
            f"{table.name}:FK_{key.parent}_{'_'.join(key.columns)}"
            for table in visible_schema(source.schema, task).tables
            for key in table.foreign_keys
        ],
        times=task.times,
        task=task.model_dump_json(),
        folds=str(folds),
        fan_out=fan_out,
        batch=batch,
    )


def compare(
    ours: Worker, peer: Worker, contest: Contest, seconds: float
) -> dict[str, tuple[float, float]]:
    """Our figure and the peer's: seconds for the graph, megabytes, and otherwise seeds a second."""

    def in_turn(rounds: int, *command: object) -> tuple[float, float]:
        found = [(ours.ask(*command), peer.ask(*command)) for _ in range(rounds)]
        own, other = map(statistics.median, zip(*found, strict=True))
        return own, other

    found = {"graph": in_turn(1, "load", asdict(contest))}
    if found["graph"][1] < 10 * seconds:
        found["graph"] = in_turn(ROUNDS, "load", asdict(contest))
    found["dbformer_train"] = in_turn(ROUNDS, "run", "dbformer", seconds)
    found["memory"] = in_turn(1, "peak")
    default = statistics.median(ours.ask("run", "default", seconds) for _ in range(ROUNDS))
    found["default_train"] = default, found["dbformer_train"][1]
    found["sage_train"] = in_turn(ROUNDS, "run", "sage", seconds)
    found["predict"] = in_turn(ROUNDS, "run", "predict", seconds)
    return found
