"""Commands to copy, filled in with this site's public addresses."""

import shlex

from relarium.records import Connection
from relarium.sql.connect import quote, sql_url
from relarium.task import Task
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


def submit(task: Task, api: str) -> str:
    address = f"{api}/datasets/{segment(task.dataset)}/tasks/{segment(task.name)}"
    return (
        f"TASK={shlex.quote(address)}\n"
        f'curl -o folds.csv "$TASK/folds.csv?version={task.version}"\n'
        'curl -H "Authorization: Bearer $RELARIUM_TOKEN" -H "Content-Type: text/csv" \\\n'
        "  --data-binary @predictions.csv \\\n"
        f'  "$TASK/predictions?model=my-model&version={task.version}"'
    )
