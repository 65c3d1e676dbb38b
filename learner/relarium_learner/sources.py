"""From what a user names, a site's task or a database and its target, to a `Source`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from relarium.audit.binding import audited, bind_audited
from relarium.client import Client
from relarium.declaring import TaskEntry, define_task
from relarium.errors import RelariumError, first_few
from relarium.folds import folds_csv
from relarium.sql.live import open_database
from relarium.task import Task, TaskKind
from relarium_learner.evaluation import Report
from relarium_learner.options import Loading
from relarium_learner.schema_file import Edited, SchemaFile, apply_file, read_schema_file
from relarium_learner.site import fetch_source
from relarium_learner.source import Source
from relarium_learner.tables import Tables


@dataclass(frozen=True)
class Origin:
    """Either `dataset`, or `db` and `target`. The fields are the options of `relarium train`."""

    dataset: str | None = None
    task: str = "main"
    db: str | None = field(default=None, repr=False)
    target: str | None = None
    time: str | None = None
    group: str | None = None
    kind: TaskKind | None = None
    exclude: Sequence[str] = ()
    schema: Path | None = None

    @classmethod
    def of(cls, dataset: str | None = None, **fields: Any) -> Self:
        """From Python, where a path may be text, and one excluded place need not be in a list."""
        origin = cls(dataset, **fields)
        return replace(
            origin,
            db=None if origin.db is None else str(origin.db),
            exclude=[origin.exclude] if isinstance(origin.exclude, str) else origin.exclude,
            schema=None if origin.schema is None else Path(origin.schema),
        )

    @property
    def task_options(self) -> list[str]:
        """Those given that define a task, and so go only with `db`."""
        names = ("target", "time", "group", "kind", "exclude")
        return [f"--{name}" for name in names if getattr(self, name)]

    def check(self) -> None:
        if (self.dataset is None) == (self.db is None):
            raise RelariumError("Name either a DATASET of the site, or a database with --db URL.")
        if self.db is None and self.task_options:
            raise RelariumError(
                f"{self.task_options[0]} goes with --db. A site's task is chosen with --task."
            )
        if self.db is not None and self.task != "main":
            raise RelariumError("--task goes with a DATASET. With --db, give --target.")


def open_source(origin: Origin, report: Report, loading: Loading = Loading.MEMORY) -> Source:
    """Checks every name and reaches the database, without torch. It reports what is hidden."""
    origin.check()
    file = read_schema_file(origin.schema) if origin.schema else None
    opener = _from_site if origin.db is None else _from_database
    source, notes = opener(origin, file, loading is Loading.MEMORY)
    for line in (*notes, *_visibility(source.task)):
        report(line)
    return source


def _from_site(
    origin: Origin, file: SchemaFile | None, in_memory: bool
) -> tuple[Source, Sequence[str]]:
    assert origin.dataset is not None
    with Client() as client:
        source = fetch_source(client, client.task(origin.dataset, origin.task))
    if file is None or origin.schema is None:
        return source, ()
    if timed := next((name for name, edit in file.tables.items() if edit.time is not None), None):
        raise RelariumError(
            f"{origin.schema}, at tables.{timed}.time: A site's task fixes its times. Remove this."
        )
    tables = Tables(source.schema, source.read, None if in_memory else source.url)
    edited = apply_file(file, origin.schema, source.schema, tables.read)
    if edited.schema != source.schema:
        # An added key may lead to a copy of the target that the site's audit could not reach.
        source = replace(source, task=audited(source.task, edited.schema, tables))
    read = tables.read if in_memory else source.read
    return replace(source, schema=edited.schema, meanings=edited.meanings, read=read), edited.notes


def _from_database(
    origin: Origin, file: SchemaFile | None, in_memory: bool
) -> tuple[Source, Sequence[str]]:
    assert origin.db is not None
    if origin.target is None:
        raise RelariumError("--db needs the column to predict: add --target TABLE.COLUMN.")
    database = open_database(origin.db)
    entry = TaskEntry(
        target=origin.target,
        kind=origin.kind,
        exclude=tuple(origin.exclude),
        group=origin.group,
        time=origin.time,
    )
    definition = define_task(database.schema, origin.task, entry)
    is_streamed = not in_memory and database.url.get_backend_name() == "mysql"
    tables = Tables(database.schema, database.read, database.url if is_streamed else None)
    edited = Edited(database.schema, {})
    if file is not None and origin.schema is not None:
        edited = apply_file(file, origin.schema, database.schema, tables.read)
    if (schema := edited.schema) != database.schema:
        # What the audit hides under the declared keys stays hidden under any others.
        definition = audited(definition, database.schema, tables)
    excluded = {place.table for place in definition.hidden if place.column is None}
    digest = tables.digest(name for name in tables if name not in excluded)
    task, answers = bind_audited(database.name, definition, schema, tables, tables.read, digest)
    notes = [*database.notes, *edited.notes]
    if len(schema.tables) > 1 and not any(table.foreign_keys for table in schema.tables):
        notes.append(
            f"No foreign key is declared, so only {task.target.table} is used. "
            "Add keys with `relarium schema` and --schema."
        )
    folds = folds_csv(task, answers)
    return Source(task, schema, folds, database.url, tables.read, edited.meanings), notes


def _visibility(task: Task) -> Iterator[str]:
    for finding in task.findings:
        if finding.hides:
            verdict = f"Hidden: {first_few(map(str, finding.hides))}."
        elif {*finding.places} <= {*task.hidden}:
            continue
        else:
            verdict = "Not hidden."
        yield f"Leak audit: {finding.evidence} {verdict}"
    found = {place for finding in task.findings for place in finding.hides}
    if excluded := [str(place) for place in task.hidden if place not in found]:
        yield f"Excluded: {first_few(excluded, 20)}."
    if task.times:
        yield f"Rows are dated by {first_few(map('.'.join, task.times.items()), 20)}."
