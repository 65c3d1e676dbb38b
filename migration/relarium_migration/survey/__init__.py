"""Computes, once, all that the site shows about a staged dataset, and writes its downloads."""

from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from relarium.file_names import file_names
from relarium.profile import PROFILE, Profile
from relarium.records import Facts
from relarium.schema import Schema, Table
from relarium.sql.connect import connect, query, quote
from relarium_migration.pages import count_rows
from relarium_migration.schema_file import SCHEMA_FILE
from relarium_migration.source import Workshop
from relarium_migration.survey.facts import gather_facts
from relarium_migration.survey.fingerprint import data_hash, rows_hash
from relarium_migration.survey.orphans import count_orphans
from relarium_migration.survey.parquet_download import (
    ParquetWriter,
    schema_toml,
)
from relarium_migration.survey.profiles import profile_table
from relarium_migration.survey.scan import Sink, scan_table
from relarium_migration.survey.sql_download import DumpWriter
from relarium_migration.survey.sqlite_download import SqliteWriter, fits_sqlite
from relarium_migration.tidy import View

_THREADS = 6


@dataclass(frozen=True)
class Survey:
    schema: Schema
    """With the counts of orphans."""
    data_hash: str
    size: int
    facts: Facts
    files: tuple[Path, ...]


def with_row_counts(workshop: Workshop, schema: Schema) -> Schema:
    with connect(workshop.url) as session:
        tables = []
        for table in schema.tables:
            query(session, f"ANALYZE TABLE {quote(table.name)}")
            tables.append(table.model_copy(update={"rows": count_rows(session, table.name)}))
    return schema.model_copy(update={"tables": tuple(tables)})


def survey(
    workshop: Workshop, schema: Schema, views: Sequence[View], name: str, folder: Path
) -> Survey:
    """`schema` has its row counts. The files are written into `folder`."""
    parquet = {table: folder / file for table, file in file_names(schema.table_names).items()}
    dump_path, sqlite_path = folder / f"{name}.sql.gz", folder / f"{name}.sqlite"
    hashes, profiles = {}, {}
    with ExitStack() as stack:
        session = stack.enter_context(connect(workshop.url))
        dump = stack.enter_context(closing(DumpWriter(dump_path)))
        writers: list[DumpWriter | SqliteWriter] = [dump]
        if fits_sqlite(schema):
            writers.append(stack.enter_context(closing(SqliteWriter(sqlite_path))))
        else:
            workshop.notes.add("Downloads left out", "SQLite, which cannot take the tables' names")
        pool = stack.enter_context(ThreadPoolExecutor(_THREADS))
        orphans = pool.submit(count_orphans, workshop.url, schema)
        for table in schema.tables:
            for writer in writers:
                writer.begin(session, table)
            sinks = [writer.write for writer in writers]
            hashes[table.name] = _export(workshop, table, parquet[table.name], sinks, pool)
            profiles[table.name] = pool.submit(profile_table, parquet[table.name], table)
        dump.write_views(views)
        for writer in writers:
            writer.finish()
        workshop.progress("profiling columns and counting orphans")
        profile = Profile(tables={table: job.result() for table, job in profiles.items()})
        schema = orphans.result()
        sizes = "SELECT SUM(data_length + index_length) FROM information_schema.tables"
        size = int(query(session, f"{sizes} WHERE table_schema = DATABASE()")[0][0])

    (folder / SCHEMA_FILE).write_text(schema_toml(schema), "utf-8")
    (folder / PROFILE).write_text(profile.model_dump_json(), "utf-8")
    files = [dump_path, sqlite_path, *parquet.values(), folder / SCHEMA_FILE, folder / PROFILE]
    facts = gather_facts(schema, profile)
    return Survey(schema, data_hash(schema, hashes), size, facts, tuple(filter(Path.exists, files)))


def staged_frames(workshop: Workshop, schema: Schema) -> dict[str, pl.LazyFrame]:
    """The staged tables, by way of Parquet files in the workshop's folder."""
    frames = {}
    with ThreadPoolExecutor(_THREADS) as pool:
        for number, table in enumerate(schema.tables):
            path = workshop.folder / f"staged-{number}.parquet"
            _export(workshop, table, path, [], pool)
            frames[table.name] = pl.scan_parquet(path, glob=False)
    return frames


def _export(
    workshop: Workshop, table: Table, path: Path, others: Sequence[Sink], pool: Executor
) -> int:
    """Write the table to Parquet and to the other sinks. Returns the hash of its rows."""
    total, done = 0, 0

    def tally(page: pl.DataFrame) -> None:
        nonlocal total, done
        total, done = total + rows_hash(page), done + len(page)
        workshop.progress(f"reading {table.name}, {done:,} of {table.rows:,} rows")

    with closing(ParquetWriter(path, table, workshop.notes)) as parquet:
        scan_table(workshop.url, table, [*others, parquet.write, tally], pool)
    return total
