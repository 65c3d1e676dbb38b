"""Gathers what a page shows."""

from dataclasses import dataclass

from relarium.records import DIAGRAM, Dataset, File
from relarium.schema import Schema
from relarium.standings import Standings
from relarium.task import Hidden, Task, visible_schema
from relarium_webapp.boards import open_boards
from relarium_webapp.datasets import find_schema, find_titled, list_datasets
from relarium_webapp.pages.rankings import Sheet, read_sheet
from relarium_webapp.site import Site


@dataclass(frozen=True)
class TaskView:
    task: Task
    sheet: Sheet
    hidden: tuple[Hidden, ...]

    @property
    def board(self) -> Standings:
        return self.sheet.board


@dataclass(frozen=True)
class DatasetView:
    dataset: Dataset
    schema: Schema
    tasks: tuple[TaskView, ...]
    diagram: File | None
    downloads: tuple[File, ...]


def listing(site: Site) -> list[tuple[Dataset, Task | None]]:
    """Each dataset, with its first task."""
    first = {board.task.dataset: board.task for board in reversed(open_boards(site))}
    return [(dataset, first.get(dataset.name)) for dataset in list_datasets(site)]


def dataset_view(site: Site, title: str) -> DatasetView:
    dataset = find_titled(site, title)
    schema = find_schema(site, dataset.name)
    return DatasetView(
        dataset=dataset,
        schema=schema,
        tasks=tuple(
            TaskView(board.task, read_sheet(site, board), hidden_from(schema, board.task))
            for board in open_boards(site, dataset.name)
        ),
        diagram=next((file for file in dataset.files if file.name == DIAGRAM), None),
        downloads=tuple(file for file in dataset.files if file.name != DIAGRAM),
    )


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
