"""Binds the declared tasks to the staged data, and writes their files."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import URL

from relarium.errors import RelariumError
from relarium.files import FileStore
from relarium.folds import bind_task, folds_csv, key_columns
from relarium.schema import Schema
from relarium.sql.read import read_table
from relarium.task import TaskDefinition, find_hidden, find_target
from relarium_migration.declaration import Declaration
from relarium_migration.notes import Notes
from relarium_migration.publication import TaskFiles
from relarium_migration.schema_file import TaskEntry


@dataclass(frozen=True)
class TaskBinder:
    url: URL
    schema: Schema
    data_hash: str
    store: FileStore

    def bind_all(
        self, declaration: Declaration, earlier: Mapping[str, TaskEntry], notes: Notes
    ) -> list[TaskFiles]:
        """The `earlier` tasks of the dataset stay, where they still fit and are not redeclared."""
        declared, bound = declaration.extras.tasks, []
        for name, entry in {**earlier, **declared}.items():
            try:
                bound.append(self._bind(declaration.name, name, entry))
            except RelariumError as error:
                if declaration.needs_tasks and name in declared:
                    raise
                notes.add("Tasks left out", f"{name} ({str(error).rstrip('.')})")
        return sorted(bound, key=lambda files: (files.task.name != "main", files.task.name))

    def _bind(self, dataset: str, name: str, entry: TaskEntry) -> TaskFiles:
        schema = self.schema
        definition = TaskDefinition(
            name=name,
            target=find_target(schema, _spelled(schema, entry.target)),
            kind=entry.kind,
            hidden=tuple(find_hidden(schema, _spelled(schema, text)) for text in entry.exclude),
        )
        target = definition.target
        columns = [*key_columns(schema, definition), target.column]
        rows = read_table(self.url, schema.table(target.table), columns)
        task, answers = bind_task(dataset, definition, schema, rows, self.data_hash)
        with self.store.draft() as path:
            answers.write_parquet(path)
            stored = self.store.keep("answers.parquet", path)
        return TaskFiles(task, self.store.put("folds.csv", folds_csv(task, answers)), stored)


def _spelled(schema: Schema, text: str) -> str:
    """Copies of one database differ in the case of their names, by the system they came from."""
    places = [
        *schema.table_names,
        *(f"{table.name}.{column}" for table in schema.tables for column in table.column_names),
    ]
    matches = [place for place in places if place.lower() == text.lower()]
    return matches[0] if len(matches) == 1 else text
