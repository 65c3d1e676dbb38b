"""Finds a board, at its current version or an earlier one."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import UTC
from typing import TypeVar

from sqlalchemy import ColumnElement, func, select

from relarium.catalogue.tables import board_versions, boards, entries
from relarium.errors import NotFoundError, unknown
from relarium.standings import Edition
from relarium.task import Task, board_name
from relarium_webapp.datasets import find_dataset
from relarium_webapp.memory import remembered
from relarium_webapp.refusals import ConflictError
from relarium_webapp.site import Site

T = TypeVar("T")


@dataclass(frozen=True)
class BoardVersion:
    name: str
    version: str
    current_version: str
    is_open: bool
    task: Task
    folds_sha256: str
    answers_sha256: str

    @property
    def is_current(self) -> bool:
        return self.version == self.current_version

    def revision(self, site: Site) -> Hashable:
        """Differs once the entries or the baseline have changed."""
        return site.revisions.of(self.name), self.task.baseline

    def recall(self, site: Site, what: Hashable, make: Callable[[], T]) -> T:
        """Something made from this board's entries, kept until they change."""
        return site.memory.recall((self.name, self.version, what), self.revision(site), make)

    def admit(self, version: str | None) -> None:
        """Raise unless this board takes an entry that was made for `version`."""
        if not self.is_open:
            raise ConflictError(f"The board {self.name} is closed: its task is no longer offered.")
        if version not in (None, self.current_version):
            raise ConflictError(
                f"The task has changed: {self.name} is at version {self.current_version}, not "
                f"{version}. Fetch the task and its folds again, and predict anew."
            )


@remembered
def find_board(site: Site, name: str) -> BoardVersion:
    if found := _current(site, boards.c.name == name):
        return found[0]
    raise unknown("board", name, (row["name"] for row in site.read(select(boards.c.name))))


@remembered
def find_task_board(site: Site, dataset: str, task: str) -> BoardVersion:
    named = boards.c.name == board_name(dataset, task)
    if found := _current(site, named, boards.c.dataset == dataset):
        return found[0]
    raise unknown(f"task of {dataset}", task, find_dataset(site, dataset).tasks)


@remembered
def open_boards(site: Site, dataset: str | None = None) -> list[BoardVersion]:
    """Those of one dataset, or of all; `main` comes first."""
    owned = [] if dataset is None else [boards.c.dataset == dataset]
    found = _current(site, boards.c.open, *owned)
    return sorted(found, key=lambda board: (board.task.name != "main", board.name))


def at_version(site: Site, board: BoardVersion, version: str | None) -> BoardVersion:
    if version in (None, board.version):
        return board
    if found := _read(site, boards.c.name == board.name, board_versions.c.version == version):
        return found[0]
    raise NotFoundError(
        f"{board.name} has no version {version!r}. The current one is {board.current_version}."
    )


@remembered
def closed_boards(site: Site) -> list[str]:
    closed = select(boards.c.name).where(~boards.c.open).order_by(boards.c.name)
    return [row["name"] for row in site.read(closed)]


def editions(site: Site, board: BoardVersion) -> list[Edition]:
    """The current version, then the others from the newest."""
    return board.recall(site, ("editions", board.current_version), lambda: _editions(site, board))


def _editions(site: Site, board: BoardVersion) -> list[Edition]:
    standing = select(func.count()).where(
        entries.c.board == board_versions.c.board,
        entries.c.version == board_versions.c.version,
        entries.c.withdrawn_at.is_(None),
    )
    is_current = (board_versions.c.version == board.current_version).label("is_current")
    rows = site.read(
        select(board_versions.c.version, board_versions.c.created_at, is_current)
        .add_columns(standing.scalar_subquery().label("entries"))
        .where(board_versions.c.board == board.name)
        .order_by(is_current.desc(), board_versions.c.created_at.desc())
    )
    return [
        Edition.model_validate({**row, "created_at": row["created_at"].replace(tzinfo=UTC)})
        for row in rows
    ]


def _current(site: Site, *conditions: ColumnElement[bool]) -> list[BoardVersion]:
    return _read(site, board_versions.c.version == boards.c.version, *conditions)


def _read(site: Site, *conditions: ColumnElement[bool]) -> list[BoardVersion]:
    columns = select(board_versions, boards.c.version.label("current"), boards.c.open)
    return [
        BoardVersion(
            name=row["board"],
            version=row["version"],
            current_version=row["current"],
            is_open=row["open"],
            task=Task.model_validate(row["definition"]),
            folds_sha256=row["folds_sha256"],
            answers_sha256=row["answers_sha256"],
        )
        for row in site.read(columns.join_from(board_versions, boards).where(*conditions))
    ]
