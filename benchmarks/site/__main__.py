"""`python -m benchmarks.site`."""

import random
import statistics
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

import httpx
import typer

from benchmarks.peers import install_program
from benchmarks.report import report
from benchmarks.restore import Bench
from benchmarks.site import crowd
from benchmarks.site.datasette import datasette
from benchmarks.site.load import milliseconds, requests_per_second, runaways
from benchmarks.stack import Site
from relarium.client import Client

TPCH = "tpch"
SCALE = 0.17
"""It gives `lineitem` a million rows."""
COMPARED = 3
"""Datasets beside TPC-H while the two servers are compared."""
ROUNDS = 3
ENDLESS = quote("SELECT MAX(a.l_tax + b.l_tax) FROM lineitem a, lineitem b")


@dataclass(frozen=True)
class Addresses:
    ours: list[str]
    theirs: list[str]


def addresses() -> dict[str, Addresses]:
    """Rows start at varied keys. `supplier` is small, so Datasette counts it quickly."""
    keys = random.Random(0).sample(range(int(10_000 * SCALE) - 100), 1_000)
    after = [f"column=s_suppkey&op=gt&value={key}" for key in keys]
    sql = [quote(f"SELECT * FROM supplier WHERE s_suppkey = {key + 1}") for key in keys]
    api = f"/api/v1/datasets/{TPCH}"
    return {
        "list_page": Addresses(["/"], ["/"]),
        "dataset_page": Addresses([f"/dataset/{TPCH}"], [f"/{TPCH}"]),
        "rows_page": Addresses(
            [f"/dataset/{TPCH}/table/supplier?{text}" for text in after],
            [f"/{TPCH}/supplier?s_suppkey__gt={key}" for key in keys],
        ),
        "json_rows": Addresses(
            [f"{api}/tables/supplier/rows?{text}" for text in after],
            [f"/{TPCH}/supplier.json?s_suppkey__gt={key}" for key in keys],
        ),
        "query": Addresses(
            [f"{api}/query?sql={text}" for text in sql],
            [f"/{TPCH}.json?sql={text}" for text in sql],
        ),
    }


def rates(ours: str, theirs: str, seconds: int) -> dict[str, tuple[float, float]]:
    """The two servers take turns."""
    found = {}
    for name, paths in addresses().items():
        sides = (ours, paths.ours), (theirs, paths.theirs)
        rounds = [[requests_per_second(*side, seconds) for side in sides] for _ in range(ROUNDS)]
        own, other = map(statistics.median, zip(*rounds, strict=True))
        found[name] = own, other
    return found


def slowest_among_runaways(url: str, endless: str, pages: list[str]) -> float:
    with httpx.Client(base_url=url, timeout=300) as http, runaways(url + endless):
        return max(milliseconds(http, page) for page in pages)


def ends_of_a_large_table(url: str) -> dict[str, float]:
    with httpx.Client(base_url=f"{url}/dataset/{TPCH}/table") as http:
        ends = {"first_page_ms": "/lineitem", "last_page_ms": "/lineitem?last=1"}
        return {
            name: statistics.median(milliseconds(http, path) for _ in range(50))
            for name, path in ends.items()
        }


def main(
    seconds: Annotated[int, typer.Option(min=1, help="Of each round of load.")] = 3,
    datasets: Annotated[int, typer.Option(min=COMPARED + 2, help="On the crowded site.")] = 150,
    scores: Annotated[int, typer.Option(min=1, help="On the crowded site.")] = 100_000,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """`ratios` says how many times Datasette's requests a second the site serves."""
    install_program("wrk")
    names = [f"crowd_{number}" for number in range(datasets - 1)]
    figures, ratios = dict[str, float](), dict[str, float]()
    with TemporaryDirectory() as folder, (site := Site(Path(folder))).up():
        dump = Bench(site.settings).make_dump(SCALE)
        site.run("add", str(dump), f"--name={TPCH}", "--target=customer.c_acctbal")
        crowd.publish(site, names[:COMPARED])
        with datasette(site, [TPCH, *names[:COMPARED]]) as peer:
            for name, (ours, theirs) in rates(site.url, peer, seconds).items():
                figures |= {f"{name}_per_second": ours, f"peer_{name}_per_second": theirs}
                ratios[name] = ours / theirs
            pages = addresses()["rows_page"]
            endless = f"/api/v1/datasets/{TPCH}/query?sql={ENDLESS}"
            ours = slowest_among_runaways(site.url, endless, pages.ours)
            theirs = slowest_among_runaways(peer, f"/{TPCH}.json?sql={ENDLESS}", pages.theirs[:1])
            figures |= {"among_runaways_slowest_ms": ours, "peer_among_runaways_ms": theirs}
        figures |= ends_of_a_large_table(site.url)
        crowd.publish(site, names)
        with Client(site.url, site.run("token", "create", "benchmark")) as client:
            crowd.score(site, client, names, scores)
        # The copies have used up the first token's entries for the hour.
        with Client(site.url, site.run("token", "create", "latecomer")) as client:
            figures |= crowd.page_p95s(site, client, names)
    report(figures, ratios, as_json)


typer.run(main)
