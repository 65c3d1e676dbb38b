"""Fetches a task as any user of a site would: the task by REST, the rows by guest SQL."""

from functools import partial

from sqlalchemy import URL

from relarium.api import Api
from relarium.client import Client
from relarium.settings import load_settings
from relarium.sql.connect import connect, parse_url, sql_url
from relarium.sql.read import read_table
from relarium.task import Task
from relarium_learner.source import Source

CONNECTIONS = 4
"""Most of a small table's time is spent waiting for the server."""


def guest_url(api: Api) -> URL:
    if address := load_settings().sql_url:
        return parse_url(address.get_secret_value())
    guest = api.connection()
    return sql_url(guest.host, guest.port, guest.user, guest.password)


def fetch_source(client: Client, task: Task) -> Source:
    url = guest_url(client).set(database=task.dataset)
    connect(url).close()  # The bulk reader retries for half a minute before it reports an outage.
    schema, folds = client.schema(task.dataset), client.folds(task)
    return Source(task, schema, folds, url, partial(read_table, url), connections=CONNECTIONS)
