"""Commands to copy, filled in with this site's public addresses."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from relarium.records import Connection, Dataset
from relarium.schema import Schema
from relarium.sql.connect import quote, sql_url
from relarium.task import PREDICTION, Task
from relarium_webapp.api import PREFIX
from relarium_webapp.offers import Offer, table_offers, whole_offers
from relarium_webapp.pages.formats import segment


@dataclass(frozen=True)
class Snippet:
    id: str
    tool: str
    caption: str
    code: str


@dataclass(frozen=True)
class Ways:
    """All the ways to take one dataset."""

    snippets: list[Snippet]
    whole: list[Offer]
    tables: list[Offer]
    download: str
    relbench: str


def ways(
    dataset: Dataset, schema: Schema, tasks: Sequence[Task], guest: Connection, api: str
) -> Ways:
    site, name = api.removesuffix(PREFIX), dataset.name
    task = tasks[0] if tasks else None
    tables = table_offers(dataset, schema, api)
    caption = "Cached and verified, over HTTP. It also gives pandas and Arrow frames"
    found = [
        Snippet("client", "relarium", caption, _client(site, name, task)),
        Snippet("mariadb", "mariadb", "A SQL prompt, as the guest", mariadb(guest, name)),
    ]
    if offer := tables.get(task.target.table) if task else next(iter(tables.values()), None):
        table, one = offer.holds, "One table, from its Parquet file"
        found += [
            Snippet("pandas", "pandas", one, _read_parquet("pandas", "pd", offer)),
            Snippet("polars", "Polars", one, _read_parquet("polars", "pl", offer)),
            Snippet("duckdb", "DuckDB", "In Python, with no extension", _duckdb(offer)),
            Snippet("r", "R", "With DBI and RMariaDB", _r(guest, name, table)),
            Snippet("sqlalchemy", "SQLAlchemy", "With PyMySQL", sqlalchemy(guest, name, table)),
        ]
    download = f"RELARIUM_URL={shlex.quote(site)} relarium download {shlex.quote(name)}"
    whole = whole_offers(dataset, api)
    return Ways(found, whole, list(tables.values()), download, f"{download} --relbench")


def _client(site: str, dataset: str, task: Task | None) -> str:
    lines = ["from relarium import Client", "", f"client = Client({site!r})"]
    lines.append(f"tables = client.tables({dataset!r})")
    if task is None:
        return "\n".join([*lines, "print(tables)"])
    lines.append(f"split = client.split({dataset!r}, {task.name!r}, fold={task.tested_folds[0]})")
    return "\n".join([*lines, "print(split.train, split.test)"])


def _read_parquet(library: str, alias: str, offer: Offer) -> str:
    return (
        f"import {library} as {alias}\n\n"
        f"url = {offer.address!r}\nprint({alias}.read_parquet(url).head())"
    )


def _duckdb(offer: Offer) -> str:
    query = f"SELECT * FROM '{offer.file.name}' LIMIT 5"
    return (
        "from urllib.request import urlretrieve\nimport duckdb\n\n"
        f"url = {offer.address!r}\nurlretrieve(url, {offer.file.name!r})\n"
        f"print(duckdb.sql({query!r}))"
    )


def _r(guest: Connection, database: str, table: str) -> str:
    query = f"SELECT * FROM {quote(table)} LIMIT 5"
    host, user, password, database, query = (
        json.dumps(text, ensure_ascii=False)
        for text in (guest.host, guest.user, guest.password, database, query)
    )
    return (
        f"db <- DBI::dbConnect(RMariaDB::MariaDB(), host = {host}, port = {guest.port},\n"
        f"  user = {user}, password = {password}, dbname = {database})\n"
        f"print(DBI::dbGetQuery(db, {query}))"
    )


def mariadb(guest: Connection, database: str | None = None) -> str:
    login = ["-h", guest.host, "-P", str(guest.port), "-u", guest.user, f"-p{guest.password}"]
    return shlex.join(["mariadb", *login, *([database] if database else [])])


def sqlalchemy(guest: Connection, database: str, table: str) -> str:
    url = sql_url(guest.host, guest.port, guest.user, guest.password, database)
    # The driver reads a lone % as the start of a parameter.
    query = f"SELECT * FROM {quote(table).replace('%', '%%')} LIMIT 5"
    return (
        "from sqlalchemy import create_engine\n\n"
        f"url = {url.render_as_string(hide_password=False)!r}\n"
        "with create_engine(url).connect() as db:\n"
        f"    print(db.exec_driver_sql({query!r}).all())"
    )


def script(task: Task, api: str) -> str:
    """Ten lines that train on the other folds, for each tested fold, and submit."""
    forest = "RandomForestClassifier" if task.classes else "RandomForestRegressor"
    return f"""\
import csv, io, os, httpx; from sklearn import ensemble, feature_extraction, pipeline
task, version = {_address(task, api)!r}, {task.version!r}
site = httpx.Client(headers={{"Authorization": "Bearer " + os.environ["RELARIUM_TOKEN"]}}, \
timeout=None)
rows = site.get(f"{{task}}/examples?version={{version}}").raise_for_status().json()
(writer := csv.writer(out := io.StringIO())).writerow({[*task.key, PREDICTION]!r})
for fold in {list(task.tested_folds)}:
    train, test = [r for r in rows if r["fold"] != fold], [r for r in rows if r["fold"] == fold]
    model = pipeline.make_pipeline(feature_extraction.DictVectorizer(sparse=False), \
ensemble.{forest}(30, max_depth=10, random_state=0))\
.fit([r["features"] for r in train], [r["label"] for r in train])
    writer.writerows([*r["key"], p] for r, p in zip(test, \
model.predict([r["features"] for r in test])))
print(site.post(f"{{task}}/predictions?model=random-forest&seed=0&version={{version}}", \
content=out.getvalue()).text)"""


def command(task: Task, api: str) -> str:
    words = [task.dataset, "predictions.csv", "--task", task.name, "--model", "my-model"]
    site = api.removesuffix(PREFIX)
    return f"RELARIUM_URL={shlex.quote(site)} relarium submit {shlex.join(words)}"


def _address(task: Task, api: str) -> str:
    return f"{api}/datasets/{segment(task.dataset)}/tasks/{segment(task.name)}"


def submit(task: Task, api: str) -> str:
    address = _address(task, api)
    return (
        f"TASK={shlex.quote(address)}\n"
        f'curl -o folds.csv "$TASK/folds.csv?version={task.version}"\n'
        'curl -H "Authorization: Bearer $RELARIUM_TOKEN" -H "Content-Type: text/csv" \\\n'
        "  --data-binary @predictions.csv \\\n"
        f'  "$TASK/predictions?model=my-model&version={task.version}"'
    )
