"""Publishes, describes and removes datasets, one change at a time."""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from isal import igzip
from sqlalchemy import Select, select

from relarium.catalogue import tables
from relarium.catalogue.accounts import admin_url
from relarium.declaring import TaskEntry, define_task
from relarium.errors import RelariumError, unknown
from relarium.files import FileStore, emptied
from relarium.locks import lock_file, locked, try_lock
from relarium.records import Dataset
from relarium.schema import Schema
from relarium.settings import Settings
from relarium.sql.connect import base_tables, connect
from relarium.task import Task
from relarium_migration.cataloguing import (
    TaskFiles,
    commit,
    description_statements,
    task_statements,
    upsert,
)
from relarium_migration.declaration import Declaration
from relarium_migration.dump.restore import restore_dump
from relarium_migration.history import META, Heritage, read_heritage
from relarium_migration.notes import Notes
from relarium_migration.preparation import prepare, with_tasks
from relarium_migration.progress import progress_of
from relarium_migration.publication import complete_intents, publish, put_back, withdraw
from relarium_migration.schema_file import SchemaFile
from relarium_migration.source import Source, Workshop
from relarium_migration.staging import clear_staging, staging_area
from relarium_migration.survey.parquet_download import table_frames
from relarium_migration.tasks import TaskBinder, entry_of, merged, task_order
from relarium_migration.tidy import tidy

_DATASETS = tables.datasets.c


class Publisher:
    """Changes take turns, under a lock, since they share one staging database."""

    def __init__(self, settings: Settings) -> None:
        self._admin = admin_url(settings)
        self._catalogue = tables.open_catalogue(self._admin)
        self._store = FileStore(settings.paths.files)
        self._lock = settings.paths.migration_lock
        self._scratch = settings.paths.work / "staging"

    def recover(self) -> None:
        """Finish or clear what a killed migration left, unless a live one is at work."""
        with lock_file(self._lock) as file:
            if try_lock(file):
                self._clear()
                self._reload()

    def known_names(self) -> set[str]:
        """Every dataset that was ever published here, removed or not."""
        return set(self._values(select(_DATASETS.name)))

    def published(self) -> dict[str, Dataset]:
        records = self._values(select(_DATASETS.record).where(~_DATASETS.removed))
        return {record["name"]: Dataset.model_validate(record) for record in records}

    def publish(self, declaration: Declaration, source: Source) -> Dataset | None:
        """None if this very source and declaration are published already."""
        name = declaration.name
        if heritage := self._heritage(name):
            declaration = heritage.complete(declaration)
        text = source.digest() + declaration.model_dump_json()
        recipe = hashlib.sha256(text.encode()).hexdigest()
        with self._turn():
            if self._is_current(name, recipe):
                return None
            with self._workshop(name, declaration.extras) as workshop:
                earlier = {key: entry_of(task) for key, task in self.tasks(name).items()}
                publication = prepare(
                    declaration, source, workshop, self._store, earlier, self._schema(name), recipe
                )
            if heritage:
                publication = replace(publication, dataset=heritage.describe(publication.dataset))
            publish(self._admin, publication)
        return publication.dataset

    def import_meta(self, source: Source) -> dict[str, Heritage]:
        """Keep what CTU's `meta` database says, and apply it to the datasets that are here."""
        with self._turn():
            with self._workshop(META, SchemaFile()) as workshop:
                source.load(workshop)
                found = read_heritage(workshop.url)
            published = self.published()
            with connect(self._admin) as session:
                clear_staging(session)
                statements = []
                for name, heritage in found.items():
                    record = heritage.model_dump_json()
                    statements.append(upsert(session, tables.heritage, name=name, record=record))
                    if name in published:
                        described = heritage.describe(published[name])
                        statements += description_statements(session, described)
                commit(session, statements)
        return found

    def find(self, name: str) -> Dataset:
        published = self.published()
        if name not in published:
            raise unknown("dataset", name, published)
        return published[name]

    def tasks(self, dataset: str) -> dict[str, Task]:
        boards, versions = tables.boards.c, tables.board_versions.c
        current = select(versions.definition).where(
            boards.dataset == dataset,
            boards.open,
            versions.board == boards.name,
            versions.version == boards.version,
        )
        found = map(Task.model_validate, self._values(current))
        return {task.name: task for task in sorted(found, key=lambda task: task_order(task.name))}

    def add_task(self, name: str, task: str, entry: TaskEntry) -> list[Task]:
        """The task, and any other that has changed with it."""
        with self._turn():
            dataset, schema, store = self.find(name), self._schema(name), self._store
            paths = {file.name: store.path(file.sha256) for file in dataset.files}
            frames, url = table_frames(schema, paths.__getitem__), self._admin.set(database=name)
            binder = TaskBinder(name, url, schema, frames, dataset.version, store)
            tasks = self.tasks(name)
            earlier = {key: entry_of(known) for key, known in tasks.items()}
            bound = [
                binder.bind(define_task(schema, key, changed))
                for key, changed in merged(earlier, {task: entry}, Notes()).items()
                if key == task or changed != earlier[key]
            ]
            self._set_tasks(
                dataset, tasks | {files.task.name: files.task for files in bound}, bound
            )
        return [files.task for files in bound]

    def remove_task(self, name: str, task: str) -> None:
        with self._turn():
            dataset, tasks = self.find(name), self.tasks(name)
            if tasks.pop(task, None) is None:
                raise unknown(f"task of {name}", task, tasks)
            self._set_tasks(dataset, tasks, [])

    def remove(self, name: str) -> None:
        files = tables.files.c
        with self._turn():
            self.find(name)
            its_files = self._values(select(files.sha256).where(files.dataset == name))
            withdraw(self._admin, name)
            for sha256 in set(its_files) - set(self._values(select(files.sha256))):
                self._store.path(sha256).unlink(missing_ok=True)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with locked(self._lock, lambda: print("Waiting for another migration…", file=sys.stderr)):
            self._clear()
            yield

    def _clear(self) -> None:
        complete_intents(self._admin)
        with connect(self._admin) as session:
            clear_staging(session)

    def _reload(self) -> None:
        """A dataset that has no tables, as after a restore, gets them from its own SQL download."""
        names = self._values(select(_DATASETS.name).where(~_DATASETS.removed))
        with connect(self._admin) as session:
            lost = [name for name in names if not base_tables(session, name)]
        for name in lost:
            dump = next(file for file in self.find(name).files if file.name == f"{name}.sql.gz")
            try:
                with (
                    self._workshop(name, SchemaFile()) as workshop,
                    igzip.open(self._store.path(dump.sha256)) as stream,
                ):
                    restore_dump(workshop.url, stream, workshop.notes)
                    views = tidy(workshop.url, workshop.notes)
                put_back(self._admin, name, views)
            except (RelariumError, OSError) as error:  # It must stay possible to remove it.
                print(
                    f"The tables of {name} are lost, and could not be loaded: {error}",
                    file=sys.stderr,
                )

    @contextmanager
    def _workshop(self, name: str, extras: SchemaFile) -> Iterator[Workshop]:
        with (
            progress_of(name) as progress,
            staging_area(self._admin) as url,
            emptied(self._scratch) as folder,
        ):
            yield Workshop(url, folder, extras, Notes(), progress)

    def _schema(self, name: str) -> Schema:
        own = select(_DATASETS.schema).where(_DATASETS.name == name, ~_DATASETS.removed)
        return next(map(Schema.model_validate, self._values(own)), Schema(tables=()))

    def _set_tasks(self, dataset: Dataset, tasks: dict[str, Task], new: list[TaskFiles]) -> None:
        dataset = with_tasks(dataset, self._schema(dataset.name), [*tasks.values()], self._store)
        with connect(self._admin) as session:
            boards = [text for files in new for text in task_statements(session, files)]
            commit(session, [*description_statements(session, dataset), *boards])

    def _values(self, statement: Select[Any]) -> list[Any]:
        with self._catalogue.connect() as connection:
            return list(connection.scalars(statement))

    def _heritage(self, name: str) -> Heritage | None:
        found = self._values(select(tables.heritage.c.record).where(tables.heritage.c.name == name))
        return Heritage.model_validate(found[0]) if found else None

    def _is_current(self, name: str, recipe: str) -> bool:
        own = select(_DATASETS.recipe).where(_DATASETS.name == name, ~_DATASETS.removed)
        if recipes := self._values(own):
            return recipe in recipes
        for other in self.published():  # InnoDB would confuse the names of their foreign keys.
            if other.lower() == name.lower():
                raise RelariumError(f"its name differs from {other} in case alone. Choose another.")
        with connect(self._admin) as session:
            if base_tables(session, name):
                raise RelariumError(
                    f"the server has a database {name} that is no dataset. Choose another name."
                )
        return False
