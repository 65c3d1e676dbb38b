"""What schema detection makes of a dataset or a database, as a schema file."""

from relarium.local.frames import take
from relarium.schema import Schema, Table
from relarium.sql.live import open_database
from relarium_learner.data.detection import detect
from relarium_learner.evaluation import Report
from relarium_learner.problem import Database, Reader, row_hashes
from relarium_learner.schema_file import schema_json
from relarium_learner.sources import Origin, open_source

_NO_TARGET = Table(name="", columns=())


def detected_schema(origin: Origin, report: Report) -> str:
    """With a task, exactly what training would detect, without the columns that it hides."""
    origin.check()
    if origin.db is None or origin.task_options:
        source = open_source(origin, report)
        return schema_json(source.schema, detect(source.problem().read_database().past()))
    database = open_database(origin.db)
    for note in database.notes:
        report(note)
    return schema_json(database.schema, detect(_without_task(database.schema, database.read)))


def _without_task(schema: Schema, read: Reader) -> Database:
    frames = {}
    for table in schema.tables:
        rows = read(table, table.column_names)
        frames[table.name] = take(
            rows, row_hashes(rows, table.primary_key or rows.columns).arg_sort()
        )
    # Keys are judged by where they stand to the target. An unlinked one favours no table.
    return Database(schema, Schema(tables=(*schema.tables, _NO_TARGET)), frames, _NO_TARGET.name)
