import itertools
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl
import pytest

from relarium.catalogue.accounts import GUEST, admin_url, guest_url
from relarium.folds import bind_task, folds_csv, needed_columns
from relarium.schema import Schema
from relarium.settings import Settings
from relarium.sql.connect import connect, query, quote
from relarium.sql.read import read_table
from relarium.sql.reflect import reflect
from relarium.stack.provision import operating
from relarium.task import TaskDefinition, find_hidden, find_target
from relarium_learner.source import Source

TYPES = {pl.Int64: "bigint", pl.Float64: "double", pl.Date: "date", pl.String: "varchar(20)"}


@dataclass
class Host:
    """Makes databases on a read-only MariaDB, on which the guest may SELECT and nothing else."""

    settings: Settings
    numbers: itertools.count = field(default_factory=itertools.count)

    def admin(self, name):
        return connect(admin_url(self.settings).set(database=name))

    def create(self, script=""):
        name = f"made{next(self.numbers)}"
        with self.admin(None) as session:
            query(session, f"CREATE DATABASE {name}")
            query(session, f"GRANT SELECT ON {name}.* TO {GUEST}")
            query(session, f"USE {name}")
            query(session, "SET foreign_key_checks = 0, sql_mode = ''")
            for statement in filter(str.strip, script.split(";\n")):
                query(session, statement)
        return guest_url(self.settings).set(database=name)

    def script(self, script, target, hidden=(), times=None, keys=None):
        """`keys` replace the declared foreign keys of the tables that they name."""
        url = self.create(script)
        schema = _with_keys(reflect(url), keys or {})
        definition = TaskDefinition(
            target=find_target(schema, target),
            hidden=[find_hidden(schema, text) for text in hidden],
            split="temporal" if times else "random",
            times=times or {},
        )
        columns = needed_columns(schema, definition)
        rows = read_table(url, schema.table(definition.target.table), columns)
        task, answers = bind_task("d", definition, schema, rows, "data")
        return Source(task, schema, folds_csv(task, answers), url, partial(read_table, url))

    def generated(self, database, folds=None):
        url = self.create()
        with self.admin(url.database) as session, session.cursor() as cursor:
            for table in database.schema.tables:
                rows = database.frames[table.name]
                parts = [f"{quote(n)} {TYPES[type(dtype)]}" for n, dtype in rows.schema.items()]
                for kind, columns in [
                    ("PRIMARY KEY", table.primary_key),
                    *(("KEY", key.columns) for key in table.foreign_keys),
                ]:
                    parts += [f"{kind} ({', '.join(map(quote, columns))})"] * bool(columns)
                cursor.execute(f"CREATE TABLE {quote(table.name)} ({', '.join(parts)})")
                places = ", ".join(["%s"] * rows.width)
                cursor.executemany(
                    f"INSERT INTO {quote(table.name)} VALUES ({places})", rows.rows()
                )
        keys = {table.name: table.foreign_keys for table in database.schema.tables}
        schema = _with_keys(reflect(url), keys)
        source = Source(database.task, schema, database.folds, url, partial(read_table, url))
        if folds is None:
            return source
        return replace(source, task=source.task.model_copy(update={"tested_folds": folds}))


def _with_keys(schema, keys):
    return Schema(
        tables=[
            table.model_copy(update={"foreign_keys": tuple(keys[table.name])})
            if table.name in keys
            else table
            for table in schema.tables
        ]
    )


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    with operating(Settings(home=tmp_path_factory.mktemp("online"), db_host=None)) as settings:
        yield Host(settings)
