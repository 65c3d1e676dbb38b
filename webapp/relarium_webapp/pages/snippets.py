"""Commands to copy, filled in with this site's public addresses."""

import shlex

from relarium.records import Connection
from relarium.sql.connect import quote, sql_url
from relarium.task import PREDICTION, Task
from relarium_webapp.api import PREFIX
from relarium_webapp.pages.formats import segment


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
