"""Gathers what a page shows."""

from dataclasses import dataclass

from relarium.metrics import LABELS
from relarium.records import DIAGRAM, Dataset, File
from relarium.schema import Schema
from relarium.standings import Board
from relarium.task import Hidden, Task, visible_schema
from relarium_webapp.boards import open_boards
from relarium_webapp.datasets import find_schema, find_titled, list_datasets
from relarium_webapp.entries import scoreboard
from relarium_webapp.site import Site


@dataclass(frozen=True)
class TaskView:
    task: Task
    board: Board
    hidden: tuple[Hidden, ...]

    @property
    def metrics(self) -> list[str]:
        """The one that ranks, then each other that some entry has."""
        given = {name for entry in self.board.entries for name in entry.metrics}
        return [
            self.board.metric,
            *(name for name in LABELS if name in given - {self.board.metric}),
        ]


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


def dataset_view(site: Site, title: str, base_url: str) -> DatasetView:
    dataset = find_titled(site, title)
    schema = find_schema(site, dataset.name)
    return DatasetView(
        dataset=dataset,
        schema=schema,
        tasks=tuple(
            TaskView(board.task, scoreboard(site, board, base_url), hidden_from(schema, board.task))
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
