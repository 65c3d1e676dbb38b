"""Gathers what the pages of a dataset and of a task show."""

from dataclasses import dataclass

from relarium.diagrams import Detail
from relarium.errors import unknown
from relarium.records import Dataset
from relarium.schema import Schema
from relarium.task import Finding, Hidden, LeakKind, Task, visible_schema
from relarium_webapp.boards import BoardVersion, find_task_board, open_boards
from relarium_webapp.datasets import find_schema, find_titled, find_versions
from relarium_webapp.finding.facets import facet_links
from relarium_webapp.pages.distribution import Distribution, distribution
from relarium_webapp.pages.rankings import BOARD_ROWS, Sheet, read_sheet
from relarium_webapp.site import Site

TOP_ROWS = 3
FEW_BARS, MANY_BARS = 5, 20
MOST_COLUMNS = 120
"""A dataset with more opens with the diagram of its keys."""


@dataclass(frozen=True)
class Leak:
    finding: Finding
    hidden_by: str | None
    """`default` or `the task`. None if a model still sees it."""


@dataclass(frozen=True)
class TaskView:
    task: Task
    sheet: Sheet
    hidden: tuple[Hidden, ...]
    leaks: tuple[Leak, ...]
    distribution: Distribution


@dataclass(frozen=True)
class DatasetView:
    dataset: Dataset
    schema: Schema
    facets: list[tuple[str, str, str]]
    detail: Detail
    views: tuple[TaskView, ...]
    tasks: tuple[Task, ...]
    versions: tuple[Dataset, ...]


def dataset_view(site: Site, title: str, detail: Detail | None) -> DatasetView:
    dataset = find_titled(site, title)
    boards = open_boards(site, dataset.name)
    is_large = dataset.facts.column_count > MOST_COLUMNS
    return DatasetView(
        dataset=dataset,
        schema=find_schema(site, dataset.name),
        facets=facet_links(dataset),
        detail=detail or (Detail.KEYS if is_large else Detail.ALL),
        views=tuple(_view(site, board, TOP_ROWS, FEW_BARS) for board in boards),
        tasks=tuple(board.task for board in boards),
        versions=find_versions(site, dataset.title),
    )


def task_view(site: Site, dataset: Dataset, task: str) -> TaskView:
    if task not in dataset.tasks:
        raise unknown(f"task of {dataset.name}", task, dataset.tasks)
    return _view(site, find_task_board(site, dataset.name, task), BOARD_ROWS, MANY_BARS)


def _view(site: Site, board: BoardVersion, rows: int, bars: int) -> TaskView:
    task = board.task
    hidden = hidden_from(find_schema(site, task.dataset), task)
    return TaskView(
        task=task,
        sheet=read_sheet(site, board, rows=rows),
        hidden=hidden,
        leaks=tuple(Leak(finding, _hider(finding, hidden)) for finding in task.findings),
        distribution=distribution(site, task, bars),
    )


def _hider(finding: Finding, hidden: tuple[Hidden, ...]) -> str | None:
    if finding.hides or finding.kind is LeakKind.FOREIGN_KEY:
        return "default"
    is_cut = any(place in hidden or Hidden(table=place.table) in hidden for place in finding.places)
    return "the task" if is_cut else None


def hidden_from(schema: Schema, task: Task) -> tuple[Hidden, ...]:
    """All that a model may not see, the target apart: what the task names, and what copies it."""
    visible = {table.name: table.column_names for table in visible_schema(schema, task).tables}
    hidden = []
    for table in schema.tables:
        if table.name not in visible:
            hidden.append(Hidden(table=table.name))
            continue
        gone = [name for name in table.column_names if name not in visible[table.name]]
        hidden += [Hidden(table=table.name, column=name) for name in gone]
    target = Hidden(table=task.target.table, column=task.target.column)
    return tuple(place for place in hidden if place != target)
