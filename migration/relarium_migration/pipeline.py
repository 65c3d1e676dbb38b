"""From a source to a published dataset: load, survey, bind the tasks, swap in."""

import hashlib
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import URL, select

from relarium.catalogue import tables
from relarium.catalogue.accounts import admin_url
from relarium.errors import RelariumError
from relarium.files import FileStore
from relarium.locks import lock_file, locked, try_lock
from relarium.records import DIAGRAM, Dataset
from relarium.settings import Settings
from relarium.sql.connect import connect
from relarium.sql.reflect import reflect
from relarium.task import Task
from relarium_migration.declaration import Declaration
from relarium_migration.diagram import draw
from relarium_migration.notes import Notes
from relarium_migration.publication import Publication, complete_intents, publish
from relarium_migration.schema_file import TaskEntry
from relarium_migration.source import Source, Workshop
from relarium_migration.staging import base_tables, clear_staging, staging_area
from relarium_migration.survey import survey
from relarium_migration.tasks import TaskBinder
from relarium_migration.tidy import tidy


class Publisher:
    """Publications take turns, under a lock, since they share one staging database."""

    def __init__(self, settings: Settings) -> None:
        self._admin = admin_url(settings)
        self._catalogue = tables.open_catalogue(self._admin)
        self._store = FileStore(settings.paths.files)
        self._lock = settings.paths.run / "migration.lock"
        self._scratch = settings.paths.work / "staging"

    def recover(self) -> None:
        """Finish or clear what a killed migration left, unless a live one is at work."""
        with lock_file(self._lock) as file:
            if try_lock(file):
                complete_intents(self._admin)
                with connect(self._admin) as session:
                    clear_staging(session)

    def known_names(self) -> set[str]:
        """Every dataset that was ever published here, removed or not."""
        with self._catalogue.connect() as connection:
            return set(connection.scalars(select(tables.datasets.c.name)))

    def publish(self, declaration: Declaration, source: Source) -> Dataset | None:
        """None if this very source and declaration are published already."""
        text = source.digest() + declaration.model_dump_json()
        recipe = hashlib.sha256(text.encode()).hexdigest()
        with self._turn():
            if self._is_current(declaration.name, recipe):
                return None
            with staging_area(self._admin) as url, self._scratch_folder() as folder:
                workshop = Workshop(url, folder, declaration.extras, Notes())
                source.load(workshop)
                publication = self._prepare(declaration, url, workshop.notes, recipe)
            publish(self._admin, publication)
        return publication.dataset

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with locked(self._lock, lambda: print("Waiting for another migration…", file=sys.stderr)):
            complete_intents(self._admin)
            yield

    @contextmanager
    def _scratch_folder(self) -> Iterator[Path]:
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(parents=True)
        try:
            yield self._scratch
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _is_current(self, name: str, recipe: str) -> bool:
        columns = tables.datasets.c
        with self._catalogue.connect() as connection:
            known = select(columns.recipe, columns.removed).where(columns.name == name)
            row = connection.execute(known).first()
        if row is not None:
            return bool(row.recipe == recipe and not row.removed)
        with connect(self._admin) as session:
            if base_tables(session, name):
                raise RelariumError(
                    f"the server has a database {name} that is no dataset. Choose another name."
                )
        return False

    def _earlier_tasks(self, dataset: str) -> dict[str, TaskEntry]:
        boards, versions = tables.boards.c, tables.board_versions.c
        current = select(versions.definition).where(
            boards.dataset == dataset,
            boards.open,
            versions.board == boards.name,
            versions.version == boards.version,
        )
        with self._catalogue.connect() as connection:
            tasks = map(Task.model_validate, connection.scalars(current).all())
        return {
            task.name: TaskEntry(
                target=str(task.target), kind=task.kind, exclude=tuple(map(str, task.hidden))
            )
            for task in tasks
        }

    def _prepare(
        self, declaration: Declaration, url: URL, notes: Notes, recipe: str
    ) -> Publication:
        views = tidy(url, notes)
        schema = reflect(url).model_copy(update={"views": tuple(sorted(v.name for v in views))})
        if not schema.tables:
            raise RelariumError("the source holds no table.")
        found = survey(url, schema)
        binder = TaskBinder(url, found.schema, found.data_hash, self._store)
        tasks = binder.bind_all(declaration, self._earlier_tasks(declaration.name), notes)
        diagram = draw(found.schema, tasks[0].task.target if tasks else None)
        dataset = Dataset(
            **dict(declaration.about),
            name=declaration.name,
            version=found.data_hash,
            published_at=datetime.now(UTC).replace(microsecond=0),
            table_count=len(schema.tables),
            row_count=sum(table.rows or 0 for table in found.schema.tables),
            size=found.size,
            tasks=tuple(files.task.name for files in tasks),
            files=(self._store.put(DIAGRAM, diagram),),
            notes=notes.lines(),
        )
        return Publication(dataset, found.schema, recipe, views, tasks)
