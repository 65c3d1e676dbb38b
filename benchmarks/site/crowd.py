"""Fills a site with many datasets and scores, and times each kind of page there."""

from collections.abc import Callable, Sequence
from itertools import count
from urllib.parse import quote

import httpx
import numpy as np
import polars as pl

from benchmarks.site.load import milliseconds
from benchmarks.stack import Site
from relarium.catalogue.accounts import admin_url
from relarium.catalogue.tables import CATALOGUE
from relarium.client import Client
from relarium.sql.connect import connect, query

PEOPLE = 1_000
SEEDS = 5
VISITS = 100


def publish(site: Site, names: Sequence[str]) -> None:
    """Each has eight tables, and a task on enough rows to fill the bootstrap's blocks."""
    people = ",".join(f"({n},{n * 7 % 83},{n % 2})" for n in range(PEOPLE))
    sql = "CREATE TABLE people (id int PRIMARY KEY, age int, label int);\n"
    sql += f"INSERT INTO people VALUES {people};\n"
    for table in range(7):
        sql += (
            f"CREATE TABLE events_{table} (id int PRIMARY KEY, person int, amount double,"
            " note varchar(20), day date, FOREIGN KEY (person) REFERENCES people (id));\n"
            f"INSERT INTO events_{table} VALUES (1, 1, 0.5, 'first', '2020-01-01');\n"
        )
    dumps, manifest = site.folder / "dumps", site.folder / "manifest.csv"
    dumps.mkdir(exist_ok=True)
    for name in names:
        (dumps / f"{name}.sql").write_text(sql)
    about = {"description": "People, and what they did. " * 8, "target": "people.label"}
    pl.DataFrame({"name": names, **about}).write_csv(manifest)
    site.run("migrate", f"--dumps={dumps}", f"--manifest={manifest}")


def predictions(seed: int) -> pl.DataFrame:
    wrong = np.random.default_rng(seed).random(PEOPLE) < 0.1 + seed % 97 / 300
    return pl.DataFrame({"id": range(PEOPLE), "prediction": (np.arange(PEOPLE) + wrong) % 2})


def score(site: Site, client: Client, names: Sequence[str], entries: int) -> None:
    """One board gets its share through the API. The others have the same task, and get copies."""
    for number in range(-(-entries // len(names))):
        client.submit(names[0], predictions(number), model=f"model-{number // SEEDS}", seed=number)
    same = "model, token_id, provenance, metrics, intervals, losses, seed, details, ignored_rows"
    with connect(admin_url(site.settings).set(database=CATALOGUE)) as session:
        for name in names[1:]:
            query(
                session,
                f"INSERT INTO entries (board, version, digest, created_at, {same})"
                f" SELECT name, boards.version, SHA2(CONCAT(name, id), 256), created_at, {same}"
                " FROM entries JOIN boards WHERE board = %s AND dataset = %s",
                *(f"{names[0]}.main", name),
            )
            query(session, "INSERT INTO revisions VALUES (%s, 1)", f"{name}.main")


def page_p95s(site: Site, client: Client, names: Sequence[str]) -> dict[str, float]:
    """A score lands on a dataset's board just before each visit, so no page has been kept."""
    pages: dict[str, Callable[[str, int], str]] = {
        "home": lambda *_: "/",
        "search": lambda *_: "/search",
        "search_words": lambda *_: "/search?q=person+amount&task=Classification",
        "statistics": lambda *_: "/statistics",
        "dataset": lambda name, _: f"/dataset/{name}",
        "task": lambda name, _: f"/dataset/{name}/task/main",
        "table": lambda name, _: f"/dataset/{name}/table/people",
        "console": lambda name, n: f"/dataset/{name}/query?sql={quote(f'SELECT {n}')}",
        "board": lambda name, _: f"/board/{name}.main",
        "entry": lambda _, entry: f"/entry/{entry}",
        "leaderboard": lambda *_: "/leaderboard",
        "docs": lambda *_: "/docs/api",
    }
    seeds, p95s = count(10_000), {}
    with httpx.Client(base_url=site.url, timeout=120) as http:
        # Copies came in behind the worker's back. After a start it reads them by itself.
        p95s["all_boards_read_ms"] = milliseconds(http, "/leaderboard")
        for kind, address in pages.items():
            times = []
            for visit in range(VISITS):
                name, seed = names[visit % len(names)], next(seeds)
                entry = client.submit(name, predictions(seed), model=f"new-{visit % 9}", seed=seed)
                times.append(milliseconds(http, address(name, entry.id)))
            p95s[f"{kind}_p95_ms"] = float(np.quantile(times, 0.95))
    return p95s
