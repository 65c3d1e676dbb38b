"""Makes a publication out of the tables that a source has loaded into the staging database."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from relarium.declaring import TaskEntry
from relarium.diagrams import Detail
from relarium.errors import RelariumError
from relarium.files import FileStore, emptied
from relarium.records import Dataset, Facts
from relarium.schema import Schema
from relarium.sql.reflect import reflect
from relarium.task import Task
from relarium_migration.cataloguing import Publication
from relarium_migration.declaration import Declaration
from relarium_migration.diagram import draw
from relarium_migration.inference import infer_keys
from relarium_migration.keys import (
    check_against_dump,
    known_keys,
    mark_inferred,
    note_lost_keys,
    with_keys,
)
from relarium_migration.schema_file import SchemaFile, TableEntry
from relarium_migration.source import Source, Workshop
from relarium_migration.survey import staged_frames, survey, with_row_counts
from relarium_migration.survey.parquet_download import table_frames
from relarium_migration.tasks import TaskBinder, define_tasks, task_order
from relarium_migration.tidy import tidy


def prepare(
    declaration: Declaration,
    source: Source,
    workshop: Workshop,
    store: FileStore,
    earlier_tasks: Mapping[str, TaskEntry],
    earlier_schema: Schema,
    recipe: str,
) -> Publication:
    inferred = source.load(workshop)
    views = tidy(workshop.url, workshop.notes)
    schema = reflect(workshop.url)
    if not schema.tables:
        raise RelariumError("the source holds no table.")
    schema = schema.model_copy(update={"views": tuple(sorted(view.name for view in views))})
    schema = _keyed(with_row_counts(workshop, schema), declaration, workshop, inferred)
    note_lost_keys(earlier_schema, schema, workshop.notes)
    # A mistyped name should fail now, and not after the survey.
    definitions = define_tasks(schema, declaration, earlier_tasks, workshop.notes)

    # Beside the store, so that keeping a file is a rename.
    with emptied(store.root / "staging") as folder:
        found = survey(workshop, schema, views, declaration.name, folder)
        schema = found.schema
        frames = table_frames(schema, lambda file: folder / file)
        binder = TaskBinder(declaration.name, workshop.url, schema, frames, found.data_hash, store)
        tasks = binder.bind_all(declaration, definitions, workshop.notes)
        files = tuple(store.keep(path.name, path) for path in found.files)
    dataset = Dataset(
        **dict(declaration.about),
        name=declaration.name,
        version=found.data_hash,
        published_at=datetime.now(UTC).replace(microsecond=0),
        table_count=len(schema.tables),
        row_count=sum(table.rows or 0 for table in schema.tables),
        size=found.size,
        facts=found.facts,
        files=files,
        notes=workshop.notes.lines(),
    )
    dataset = with_tasks(dataset, schema, [bound.task for bound in tasks], store)
    return Publication(dataset, schema, recipe, views, tasks)


def _keyed(
    schema: Schema, declaration: Declaration, workshop: Workshop, inferred: SchemaFile | None
) -> Schema:
    """A source of files has made its keys in SQL. Those of a dump are laid over its own."""
    extras = declaration.extras
    if inferred is None:
        schema = with_keys(schema, extras)
        check_against_dump(workshop, schema)
        is_unlinked = len(schema.tables) > 1 and not any(t.foreign_keys for t in schema.tables)
        inferred = SchemaFile()
        if declaration.infers_keys and is_unlinked:
            inferred = infer_keys(staged_frames(workshop, schema), known_keys(schema, extras))
            schema = with_keys(schema, inferred)
    else:
        times = {
            name: TableEntry(time=entry.time)
            for name, entry in extras.tables.items()
            if entry.time is not None
        }
        schema = with_keys(schema, SchemaFile(tables=times))
    return mark_inferred(schema, inferred, workshop.notes)


def with_tasks(
    dataset: Dataset, schema: Schema, tasks: Sequence[Task], store: FileStore
) -> Dataset:
    """The record with its list of tasks, and with the first of them in its facts and diagram."""
    tasks = sorted(tasks, key=lambda task: task_order(task.name))
    required = {name for name, field in Facts.model_fields.items() if field.is_required()}
    facts = Facts(**dataset.facts.model_dump(include=required), **_task_facts(tasks))
    target = tasks[0].target if tasks else None
    drawn = {each.file: store.put(each.file, draw(schema, target, each)) for each in Detail}
    files = (*drawn.values(), *(file for file in dataset.files if file.name not in drawn))
    names = tuple(task.name for task in tasks)
    return dataset.model_copy(update={"facts": facts, "tasks": names, "files": files})


def _task_facts(tasks: Sequence[Task]) -> dict[str, Any]:
    if not tasks:
        return {}
    task, table = tasks[0], tasks[0].target.table
    timed = (other for other in tasks if other.target == task.target and other.times)
    return {
        "target_table": table,
        "target_column": task.target.column,
        "target_id": ", ".join(task.key_source),
        "target_timestamp": next((other.times[table] for other in timed), None),
        "task": task.kind.value,
        "instance_count": task.labelled_rows,
        "class_count": len(task.classes) or None,
        "majority_class_ratio": max(task.class_sizes) / task.labelled_rows
        if task.classes
        else None,
    }
