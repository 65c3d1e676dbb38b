"""The statements that record a publication or a removal in the catalogue.

They are text, so that they can be stored in an intent and sent along with the swap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Table

from relarium.catalogue import tables
from relarium.catalogue.tables import CATALOGUE
from relarium.records import Dataset, File, History
from relarium.schema import Schema
from relarium.sql.connect import Session, query, quote, quote_list
from relarium.task import Task, board_name
from relarium_migration.tidy import View


@dataclass(frozen=True)
class TaskFiles:
    task: Task
    folds: File
    answers: File


@dataclass(frozen=True)
class Publication:
    dataset: Dataset
    schema: Schema
    recipe: str
    views: Sequence[View]
    tasks: Sequence[TaskFiles]


def publication_statements(session: Session, publication: Publication) -> list[str]:
    dataset = publication.dataset
    row = {"schema": publication.schema.model_dump_json(), "recipe": publication.recipe}
    return [
        upsert(session, tables.datasets, name=dataset.name, record="{}", removed=False, **row),
        *description_statements(session, dataset),
        *(text for files in publication.tasks for text in task_statements(session, files)),
    ]


def description_statements(session: Session, dataset: Dataset) -> list[str]:
    """The board of a task that the record no longer lists is closed."""
    record, name = session.escape(dataset.model_dump_json()), session.escape(dataset.name)
    listed = session.escape(("", *(board_name(dataset.name, task) for task in dataset.tasks)))
    return [
        f"UPDATE {_name(tables.datasets)} SET record = {record} WHERE name = {name}",
        *(upsert(session, tables.files, dataset=dataset.name, **dict(f)) for f in dataset.files),
        _information(session, dataset),
        f"{_close_boards(session, dataset.name)} AND name NOT IN {listed}",
        _revise(session),
    ]


def task_statements(session: Session, files: TaskFiles) -> list[str]:
    task = files.task
    board = {"name": task.board, "dataset": task.dataset, "version": task.version, "open": True}
    return [
        upsert(session, tables.boards, **board),
        upsert(
            session,
            tables.board_versions,
            board=task.board,
            version=task.version,
            definition=task.model_dump_json(),
            folds_sha256=files.folds.sha256,
            answers_sha256=files.answers.sha256,
            created_at=datetime.now(UTC).replace(tzinfo=None),
        ),
    ]


def removal_statements(session: Session, dataset: str) -> list[str]:
    """Its boards close, and keep their entries."""
    name = session.escape(dataset)
    return [
        f"UPDATE {_name(tables.datasets)} SET removed = TRUE WHERE name = {name}",
        f"DELETE FROM {_name(tables.files)} WHERE dataset = {name}",
        f"DELETE FROM {_name(tables.information)} WHERE database_name = {name}",
        _close_boards(session, dataset),
        _revise(session),
    ]


def commit(session: Session, statements: Sequence[str]) -> None:
    """For a change that swaps no table, and so fits in one transaction."""
    for statement in ("START TRANSACTION", *statements, "COMMIT"):
        query(session, statement)


def upsert(session: Session, table: Table, /, **row: object) -> str:
    updates = ", ".join(f"{quote(c)} = VALUE({quote(c)})" for c in row if c != "created_at")
    return (
        f"INSERT INTO {_name(table)} ({quote_list(row)})"
        f" VALUES {session.escape(tuple(row.values()))} ON DUPLICATE KEY UPDATE {updates}"
    )


def _name(table: Table) -> str:
    return quote(table.schema or CATALOGUE, table.name)


def _revise(session: Session) -> str:
    first = f"INSERT INTO {_name(tables.revisions)} VALUES ({session.escape(tables.LISTINGS)}, 1)"
    return f"{first} ON DUPLICATE KEY UPDATE number = number + 1"


def _close_boards(session: Session, dataset: str) -> str:
    return f"UPDATE {_name(tables.boards)} SET open = 0 WHERE dataset = {session.escape(dataset)}"


def _information(session: Session, dataset: Dataset) -> str:
    history = dataset.history or History()
    return upsert(
        session,
        tables.information,
        database_name=dataset.name,
        dataset_name=dataset.title,
        is_primary_version=history.is_primary_version,
        is_hidden=False,
        is_artificial=dataset.synthetic,
        domain=dataset.domain or None,
        description=dataset.description or None,
        alternative_names=history.alternative_names or None,
        database_size=round(dataset.size / 2**20, 3),
        table_count=dataset.table_count,
        row_count=dataset.row_count,
        **dict(dataset.facts),
    )
