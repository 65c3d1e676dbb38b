"""Makes a publication out of the tables that a source has loaded into the staging database."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from relarium.errors import NotFoundError, RelariumError
from relarium.files import FileStore, emptied
from relarium.records import DIAGRAM, Dataset, Facts
from relarium.schema import Schema
from relarium.sql.reflect import reflect
from relarium_migration.cataloguing import Publication, TaskFiles
from relarium_migration.declaration import Declaration
from relarium_migration.diagram import draw
from relarium_migration.inference import infer_keys
from relarium_migration.keys import known_keys, mark_inferred, with_keys
from relarium_migration.schema_file import SchemaFile, TableEntry, TaskEntry
from relarium_migration.source import Source, Workshop
from relarium_migration.survey import staged_frames, survey, with_row_counts
from relarium_migration.tasks import TaskBinder, define_tasks, spelled
from relarium_migration.tidy import tidy


def prepare(
    declaration: Declaration,
    source: Source,
    workshop: Workshop,
    store: FileStore,
    earlier_tasks: Mapping[str, TaskEntry],
    recipe: str,
) -> Publication:
    inferred = source.load(workshop)
    views = tidy(workshop.url, workshop.notes)
    schema = reflect(workshop.url)
    if not schema.tables:
        raise RelariumError("the source holds no table.")
    schema = schema.model_copy(update={"views": tuple(sorted(view.name for view in views))})
    schema = _keyed(with_row_counts(workshop, schema), declaration, workshop, inferred)
    # A mistyped name should fail now, and not after the survey.
    definitions = define_tasks(schema, declaration, earlier_tasks, workshop.notes)
    if "main" in definitions:
        schema = _dated(schema, definitions["main"].target.table, declaration, workshop)

    with emptied(
        store.root / "staging"
    ) as folder:  # Beside the store, so that keeping is a rename.
        found = survey(workshop, schema, views, declaration.name, folder)
        schema = found.schema
        binder = TaskBinder(workshop.url, schema, found.data_hash, store)
        tasks = binder.bind_all(declaration, definitions, workshop.notes)
        diagram = store.put(DIAGRAM, draw(schema, tasks[0].task.target if tasks else None))
        files = (diagram, *(store.keep(path.name, path) for path in found.files))
    dataset = Dataset(
        **dict(declaration.about),
        name=declaration.name,
        version=found.data_hash,
        published_at=datetime.now(UTC).replace(microsecond=0),
        table_count=len(schema.tables),
        row_count=sum(table.rows or 0 for table in schema.tables),
        size=found.size,
        facts=_with_task(found.facts, schema, tasks),
        tasks=tuple(bound.task.name for bound in tasks),
        files=files,
        notes=workshop.notes.lines(),
    )
    return Publication(dataset, schema, recipe, views, tasks)


def _keyed(
    schema: Schema, declaration: Declaration, workshop: Workshop, inferred: SchemaFile | None
) -> Schema:
    """A source of files has made its keys in SQL. Those of a dump are laid over its own."""
    extras = declaration.extras
    if inferred is None:
        schema = with_keys(schema, extras)
        is_unlinked = len(schema.tables) > 1 and not any(t.foreign_keys for t in schema.tables)
        inferred = SchemaFile()
        if declaration.infers_keys and is_unlinked:
            inferred = infer_keys(staged_frames(workshop, schema), known_keys(schema, extras))
            schema = with_keys(schema, inferred)
    else:
        times = {
            name: TableEntry(time=entry.time) for name, entry in extras.tables.items() if entry.time
        }
        schema = with_keys(schema, SchemaFile(tables=times))
    return mark_inferred(schema, inferred, workshop.notes)


def _dated(schema: Schema, table: str, declaration: Declaration, workshop: Workshop) -> Schema:
    if declaration.time is None:
        return schema
    prefix = f"{table}."
    column = spelled(schema, prefix + declaration.time.removeprefix(prefix)).removeprefix(prefix)
    try:
        return with_keys(schema, SchemaFile(tables={table: TableEntry(time=column)}))
    except NotFoundError:
        if declaration.needs_tasks:
            raise
        workshop.notes.add("Time columns that were not found", prefix + column)
        return schema


def _with_task(facts: Facts, schema: Schema, tasks: Sequence[TaskFiles]) -> Facts:
    if not tasks:
        return facts
    task = tasks[0].task
    return facts.model_copy(
        update={
            "target_table": task.target.table,
            "target_column": task.target.column,
            "target_id": ", ".join(task.key_source),
            "target_timestamp": schema.table(task.target.table).time,
            "task": task.kind.value,
            "instance_count": task.labelled_rows,
            "class_count": len(task.classes) or None,
            "majority_class_ratio": tasks[0].majority_share,
        }
    )
