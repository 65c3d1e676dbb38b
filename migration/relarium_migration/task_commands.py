"""`relarium task`: the tasks of a dataset that is published already."""

import re
from typing import Annotated

import typer

from relarium.declaring import TaskEntry
from relarium.errors import RelariumError, first_few
from relarium.task import Split, Task, TaskKind
from relarium_migration.commands import open_publisher
from relarium_migration.schema_file import NAME_PATTERN
from relarium_migration.tasks import entry_of

task = typer.Typer(add_completion=False, help="Add, list and remove the tasks of a dataset.")

_Dataset = Annotated[str, typer.Argument(help="A published dataset.")]


@task.command()
def add(
    dataset: _Dataset,
    name: Annotated[
        str, typer.Argument(help="Of the task. One that exists is redefined.")
    ] = "main",
    target: Annotated[
        str | None,
        typer.Option(metavar="TABLE.COLUMN", help="By default the task's own, or main's."),
    ] = None,
    kind: Annotated[
        TaskKind | None, typer.Option(help="By default, the target's values decide.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="TABLE[.COLUMN]", help="Hide this from models.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rows that share its value share a fold.")
    ] = None,
    time: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Split by it, and test the latest rows.")
    ] = None,
) -> None:
    """Add a task. Its split is random, unless --group or --time is given."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise RelariumError(f"{name!r} cannot name a task: use up to 64 letters, digits, _ and -.")
    with open_publisher() as publisher:
        tasks = publisher.tasks(publisher.find(dataset).name)
        if target is not None:
            base = TaskEntry(target=target)
        elif model := tasks.get(name) or tasks.get("main"):
            base = entry_of(model)
        else:
            raise RelariumError(f"{dataset} has no main task to take a target from. Give --target.")
        split = {"group": group, "time": time} if group or time or name not in tasks else {}
        changes = {"exclude": (*base.exclude, *(exclude or ())), "kind": kind or base.kind, **split}
        for added in publisher.add_task(dataset, name, base.model_copy(update=changes)):
            print("\n  ".join([_describe(added), *(found.evidence for found in added.findings)]))


@task.command("list")
def list_tasks(dataset: _Dataset) -> None:
    """Show a dataset's tasks."""
    with open_publisher() as publisher:
        for each in publisher.tasks(publisher.find(dataset).name).values():
            print(_describe(each))


@task.command()
def remove(dataset: _Dataset, name: Annotated[str, typer.Argument(help="Of the task.")]) -> None:
    """Close a task's board. Its scores stay, and adding the same task again reopens it."""
    with open_publisher() as publisher:
        publisher.remove_task(dataset, name)
    print(f"Closed {dataset}.{name}.")


def _describe(task: Task) -> str:
    by = f" by {task.times.get(task.target.table, task.group)}" * (task.split is not Split.RANDOM)
    hiding = f", hiding {first_few(map(str, task.hidden))}" * bool(task.hidden)
    return (
        f"{task.board}, version {task.version}: {task.kind} of {task.target}, "
        f"{task.labelled_rows:,} labelled rows, {task.split} split{by}{hiding}"
    )
