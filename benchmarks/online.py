"""The memory of each loading mode on TPC-H at two sizes, and which modes train under a cap."""

import json
import re
import resource
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated

import psutil
import typer

from benchmarks.report import report
from benchmarks.restore import Bench
from benchmarks.stack import RELARIUM, Site
from relarium.client import Client
from relarium_learner.options import Loading

GROWTH = 10
TARGET = "part.p_retailprice"
"""It follows from the price and the quantity of the part's line items."""
FAN_OUT = "4,4"
MEGABYTE = 10**6


@dataclass(frozen=True)
class Outcome:
    resident_mb: float
    data_mb: float
    """The private writable memory, which is what the cap limits."""
    output: str | None
    """None if it ran out of memory."""

    @property
    def r2(self) -> float:
        return float(json.loads(self.output or "")["metrics"]["r2"])


def measure(command: list[str], site: Site, cap_mb: float | None = None) -> Outcome:
    """Under a cap, the kernel refuses the process any private writable memory beyond it."""

    def limit() -> None:
        if cap_mb is not None:
            resource.setrlimit(resource.RLIMIT_DATA, (int(cap_mb * MEGABYTE),) * 2)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    environment = site.env | {"RELARIUM_URL": site.url, "CUDA_VISIBLE_DEVICES": ""}
    resident = data = 0
    with TemporaryFile("w+") as out, TemporaryFile("w+") as errors:
        process = psutil.Popen(
            command, env=environment, stdout=out, stderr=errors, preexec_fn=limit
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                now = process.memory_info()
                resident, data = max(resident, now.rss), max(data, now.data)
            time.sleep(0.01)
        out.seek(0)
        errors.seek(0)
        output, complaint = out.read(), errors.read()
    if process.returncode:
        cause = re.search(r".*(MemoryError|alloc|[Oo]ut of memory).*", complaint)
        if cap_mb is None or cause is None:
            raise SystemExit(f"{' '.join(command)} failed, and not for memory:\n{complaint}")
        print(f"Under the cap: {cause.group()}", file=sys.stderr)
    return Outcome(resident / MEGABYTE, data / MEGABYTE, None if process.returncode else output)


def training(dataset: str, loading: Loading, steps: int) -> list[str]:
    options = [f"--loading={loading}", f"--steps={steps}", f"--fan-out={FAN_OUT}", "--fold=0"]
    return [*RELARIUM, "train", dataset, "--model=dbformer", *options, "--json"]


def main(
    scale: Annotated[float, typer.Option(help="Of the larger TPC-H; 0.2 has 1.7M rows.")] = 0.2,
    steps: Annotated[int, typer.Option(min=1, help="Of each run.")] = 30,
    cap: Annotated[
        float | None,
        typer.Option(min=1, help="Megabytes. By default, a tenth above the online mode's peak."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """`ratios` says how many times less memory a mode takes than the in-memory mode."""
    if sys.platform != "linux":
        raise SystemExit("This benchmark needs Linux, where RLIMIT_DATA covers all allocations.")
    figures: dict[str, float] = {}
    with TemporaryDirectory() as folder, (site := Site(Path(folder))).up():
        imports = "import relarium.cli, relarium_learner.training.graph_learner, torch._dynamo"
        idle = measure([sys.executable, "-c", imports], site)
        figures |= {"imports_resident_mb": idle.resident_mb, "imports_data_mb": idle.data_mb}
        for size, own_scale in (("small", scale / GROWTH), ("large", scale)):
            dump = Bench(site.settings).make_dump(own_scale)
            site.run("add", str(dump), "--name", size, "--target", TARGET)
            with Client(site.url) as client:
                figures[f"{size}_rows"] = sum(t.rows or 0 for t in client.schema(size).tables)
            for loading in Loading:
                found = measure(training(size, loading, steps), site)
                figures[f"{size}_{loading}_resident_mb"] = found.resident_mb
                figures[f"{size}_{loading}_data_mb"] = found.data_mb
                figures[f"{size}_{loading}_r2"] = found.r2
                print(f"{size}, {loading}: {found.resident_mb:,.0f} MB", file=sys.stderr)
        figures["cap_mb"] = cap = cap or round(1.1 * figures["large_online_data_mb"])
        for loading in Loading:
            capped = measure(training("large", loading, steps), site, cap)
            figures[f"capped_{loading}_trains"] = capped.output is not None
    ratios = {
        str(mode): figures["large_memory_resident_mb"] / figures[f"large_{mode}_resident_mb"]
        for mode in (Loading.ONLINE, Loading.LOCAL)
    }
    report(figures, ratios, as_json)


if __name__ == "__main__":
    typer.run(main)
