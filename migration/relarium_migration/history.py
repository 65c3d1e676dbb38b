"""Imports CTU's `meta` database: descriptions, references and historic scores.

Every table and column of it is optional, since copies of different ages differ.
"""

from collections import defaultdict
from typing import Any

from pymysql.cursors import DictCursor
from sqlalchemy import URL

from relarium.declaring import TaskEntry
from relarium.frozen import Frozen
from relarium.records import About, Dataset, HistoricScore, History, Reference
from relarium.sql.connect import base_tables, connect, quote
from relarium.task import TaskKind
from relarium_migration.declaration import Declaration
from relarium_migration.staging import STAGING

META = "meta"
TABLES = ("dataset", "database", "information", "measure", "author", "reference")

Row = dict[str, Any]


class Heritage(Frozen):
    """What `meta` says about one database."""

    about: About
    history: History
    task: TaskEntry | None = None
    time: str | None = None

    def describe(self, dataset: Dataset) -> Dataset:
        """What the operator has said stands, and this fills the gaps."""
        unsaid = {name for name in About.model_fields if getattr(dataset, name) in ("", None)}
        unsaid |= {"title"} if dataset.title == dataset.name else set()
        filled = {name: getattr(self.about, name) for name in unsaid}
        return dataset.model_copy(update={**filled, "history": self.history})

    def complete(self, declaration: Declaration) -> Declaration:
        if self.task is None or "main" in declaration.extras.tasks or declaration.needs_tasks:
            return declaration
        tasks = {"main": self.task, **declaration.extras.tasks}
        extras = declaration.extras.model_copy(update={"tasks": tasks})
        return declaration.model_copy(update={"extras": extras, "time": self.time})


def read_heritage(staged: URL) -> dict[str, Heritage]:
    rows: dict[str, list[Row]] = defaultdict(list)
    with connect(staged) as session, session.cursor(DictCursor) as cursor:
        for table in set(TABLES) & set(base_tables(session, STAGING)):
            cursor.execute(f"SELECT * FROM {quote(table)}")
            rows[table] = [defaultdict(lambda: None, row) for row in cursor.fetchall()]
    datasets = {row["dataset_name"]: row for row in rows["dataset"]}
    # Another Relarium site has only `information`, which does not say what a task hides.
    return {
        _text(row["database_name"]): _heritage(
            row, datasets.get(row["dataset_name"], row), rows, has_task=bool(rows["database"])
        )
        for row in rows["database"] or rows["information"]
        if row["database_name"]
    }


def _heritage(database: Row, dataset: Row, rows: dict[str, list[Row]], has_task: bool) -> Heritage:
    name = _text(database["database_name"])
    about = About(
        title=_text(database["dataset_name"]) or name,
        domain=_text(dataset["domain"]),
        synthetic=_flag(dataset["is_artificial"]),
        description=_text(dataset["description"]),
        licence=_text(dataset["license"]),
    )
    authors = {row["author_text"]: _text(row["author_url"]) for row in rows["author"]}
    history = History(
        alternative_names=_text(dataset["alternative_names"]),
        is_primary_version=_flag(database["is_primary_version"]) is not False,
        is_hidden=bool(_flag(database["is_hidden"])),
        modifications=_text(database["modifications"]),
        licence_url=_text(dataset["license_url"]),
        source_url=_text(database["download_url"]),
        references=tuple(
            Reference(text=_text(row["text"]), url=_text(row["url"]))
            for row in rows["reference"]
            if _text(row["database_name"]) == name
        ),
        scores=tuple(
            HistoricScore(
                target=_text(row["target"]),
                algorithm=_text(row["algorithm"]),
                author=_text(row["author_text"]),
                author_url=authors.get(row["author_text"], ""),
                measure=_text(row["measure"]),
                value=_text(row["value"]),
                note=_text(row["note"]),
            )
            for row in rows["measure"]
            if _is_about(row, database, name)
        ),
    )
    table, column, kind = (
        _text(database[key]) for key in ("target_table", "target_column", "task")
    )
    task = None
    if has_task and table and column and kind.lower() in list(TaskKind):
        task = TaskEntry(target=f"{table}.{column}", kind=TaskKind(kind.lower()))
    time = _text(database["target_timestamp"]) or None
    return Heritage(about=about, history=history, task=task, time=time)


def _is_about(score: Row, database: Row, name: str) -> bool:
    """A score that names no version belongs to its dataset's primary one."""
    if score["dataset_version"]:
        return _text(score["dataset_version"]) == name
    is_primary = bool(_flag(database["is_primary_version"]))
    return is_primary and score["dataset"] == database["dataset_name"]


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else str(value).strip()


def _flag(value: object) -> bool | None:
    return None if value is None else value not in (0, b"\0", "0", "")
