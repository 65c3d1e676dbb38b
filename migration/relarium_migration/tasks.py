"""Binds the declared tasks to the staged data, and writes their files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.files import FileStore
from relarium.folds import bind_task, folds_csv, key_columns
from relarium.schema import Schema
from relarium.sql.connect import DatabaseError
from relarium.sql.read import read_table
from relarium.task import PREDICTION, TaskDefinition, find_hidden, find_target
from relarium_migration.cataloguing import TaskFiles
from relarium_migration.declaration import Declaration
from relarium_migration.notes import Notes
from relarium_migration.schema_file import TaskEntry


def define_tasks(
    schema: Schema, declaration: Declaration, earlier: Mapping[str, TaskEntry], notes: Notes
) -> dict[str, TaskDefinition]:
    """The `earlier` tasks of the dataset stay, where they still fit and are not declared anew."""
    entries, definitions = {**earlier, **declaration.extras.tasks}, {}
    for name in sorted(entries, key=lambda name: (name != "main", name)):
        entry = entries[name]
        with _fitting(name, declaration, notes):
            definitions[name] = TaskDefinition(
                name=name,
                target=find_target(schema, spelled(schema, entry.target)),
                kind=entry.kind,
                hidden=tuple(find_hidden(schema, spelled(schema, text)) for text in entry.exclude),
            )
    return definitions


@dataclass(frozen=True)
class TaskBinder:
    url: URL
    schema: Schema
    data_hash: str
    store: FileStore

    def bind_all(
        self, declaration: Declaration, definitions: Mapping[str, TaskDefinition], notes: Notes
    ) -> list[TaskFiles]:
        bound = []
        for name, definition in definitions.items():
            with _fitting(name, declaration, notes):
                bound.append(self._bind(declaration.name, definition))
        return bound

    def _bind(self, dataset: str, definition: TaskDefinition) -> TaskFiles:
        target = definition.target
        columns = [*key_columns(self.schema, definition), target.column]
        rows = read_table(self.url, self.schema.table(target.table), columns)
        task, answers = bind_task(dataset, definition, self.schema, rows, self.data_hash)
        with self.store.draft() as path:
            answers.write_parquet(path)
            stored = self.store.keep("answers.parquet", path)
        folds = self.store.put("folds.csv", folds_csv(task, answers))
        if not task.classes:
            return TaskFiles(task, folds, stored, None)
        largest = answers[PREDICTION].unique_counts().sort()[-1]
        return TaskFiles(task, folds, stored, largest / len(answers))


@contextmanager
def _fitting(task: str, declaration: Declaration, notes: Notes) -> Iterator[None]:
    try:
        yield
    except RelariumError as error:
        is_needed = declaration.needs_tasks and task in declaration.extras.tasks
        if is_needed or isinstance(error, DatabaseError):
            raise
        notes.add("Tasks left out", f"{task} ({str(error).rstrip('.')})")


def spelled(schema: Schema, text: str) -> str:
    """Copies of one database differ in the case of their names, by the system they came from."""
    places = [
        *schema.table_names,
        *(f"{table.name}.{column}" for table in schema.tables for column in table.column_names),
    ]
    matches = [place for place in places if place.lower() == text.lower()]
    return matches[0] if len(matches) == 1 else text
