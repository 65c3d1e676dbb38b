"""The catalogue's tables. They lie in a database that `guest` cannot see."""

from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Double,
    Engine,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    create_engine,
)
from sqlalchemy.dialects.mysql import Insert, insert

from relarium.sql.connect import is_local

CATALOGUE = "relarium"

metadata = MetaData()


def _table(name: str, *parts: Any) -> Table:
    """Names compare byte by byte, as the names of databases do."""
    # The server keeps no statistics by itself, and would take a grown table for an empty one.
    return Table(
        name, metadata, *parts, mysql_collate="utf8mb4_nopad_bin", mysql_stats_auto_recalc="1"
    )


datasets = _table(
    "datasets",
    Column("name", String(64), primary_key=True),
    Column("record", JSON, nullable=False),  # relarium.records.Dataset
    Column("schema", JSON, nullable=False),  # relarium.schema.Schema
    Column("recipe", String(64), nullable=False),  # A hash of all that the publication came from.
    Column("removed", Boolean, nullable=False, default=False),
)

# Every file that a dataset has had, so that an address with a checksum keeps working.
files = _table(
    "files",
    Column("dataset", String(64), primary_key=True),
    Column("name", String(160), primary_key=True),
    Column("sha256", String(64), primary_key=True),
    Column("size", BigInteger, nullable=False),
)

# What CTU's `meta` database says about a database, whether or not it is published here.
heritage = _table(
    "heritage",
    Column("name", String(255), primary_key=True),
    Column("record", JSON, nullable=False),
)

# A board need not belong to a dataset: a benchmark that spans databases has one too.
boards = _table(
    "boards",
    Column("name", String(160), primary_key=True),
    Column("dataset", String(64), index=True),
    Column("version", String(16), nullable=False),  # The current one.
    Column("open", Boolean, nullable=False),  # False once its task or dataset is gone.
)

board_versions = _table(
    "board_versions",
    Column("board", String(160), primary_key=True),
    Column("version", String(16), primary_key=True),
    Column("definition", JSON, nullable=False),  # relarium.task.Task
    Column("folds_sha256", String(64), nullable=False),
    Column("answers_sha256", String(64), nullable=False),  # Parquet; see relarium.folds.
    Column("created_at", DateTime, nullable=False),
    ForeignKeyConstraint(["board"], ["boards.name"]),
)

tokens = _table(
    "tokens",
    Column("id", BigInteger, primary_key=True),
    Column("name", String(64), nullable=False),
    Column("sha256", String(64), nullable=False, unique=True),
    Column("is_learner", Boolean, nullable=False),
    Column("created_at", DateTime, nullable=False),
    Column("revoked_at", DateTime),
)

entries = _table(
    "entries",
    Column("id", BigInteger, primary_key=True),
    Column("board", String(160), nullable=False),
    Column("version", String(16), nullable=False),
    Column("model", String(100), nullable=False),
    Column("token_id", BigInteger, nullable=False),
    Column("provenance", String(16), nullable=False),
    Column("metrics", JSON, nullable=False),
    Column("intervals", JSON, nullable=False),
    Column("losses", LargeBinary),  # Verdict.losses, as little-endian doubles.
    Column("seed", BigInteger),
    Column("links", JSON, nullable=False, server_default="[]"),
    Column("settings", JSON, nullable=False, server_default="{}"),
    Column("seconds", Double(asdecimal=False)),
    Column("hardware", String(200)),
    Column("details", JSON, nullable=False),
    Column("ignored_rows", BigInteger, nullable=False),
    Column("predictions_sha256", String(64)),
    Column("digest", String(64), nullable=False, unique=True),  # Makes a resend the same entry.
    Column("created_at", DateTime, nullable=False),
    Column("withdrawn_at", DateTime),
    ForeignKeyConstraint(["board", "version"], ["board_versions.board", "board_versions.version"]),
    ForeignKeyConstraint(["token_id"], ["tokens.id"]),
    Index("recent_entries", "token_id", "created_at"),
)

# Apart from the entries, so that reading a board does not pay for them.
diagnoses = _table(
    "diagnoses",
    Column("entry_id", BigInteger, primary_key=True, autoincrement=False),
    Column("record", JSON, nullable=False),  # relarium.diagnosis.Diagnosis
    ForeignKeyConstraint(["entry_id"], ["entries.id"]),
)

# A job has a row once it is first claimed. Whether a result exists is for `entries` to say.
jobs = _table(
    "jobs",
    Column("id", BigInteger, primary_key=True),
    Column("board", String(160), nullable=False),
    Column("version", String(16), nullable=False),
    Column("model", String(100), nullable=False),
    Column("token_id", BigInteger, nullable=False),
    Column("state", String(16), nullable=False),  # As last told: a running job may have expired.
    Column("lease", BigInteger, nullable=False),
    Column("attempts", BigInteger, nullable=False),
    Column("cause", Text, nullable=False),
    Column("started_at", DateTime, nullable=False),
    Column("expires_at", DateTime, nullable=False),
    ForeignKeyConstraint(["board", "version"], ["board_versions.board", "board_versions.version"]),
    ForeignKeyConstraint(["token_id"], ["tokens.id"]),
    Index("one_job", "board", "version", "model", "token_id", unique=True),
    Index("jobs_by_state", "state", "token_id"),
    Index("recent_jobs", "token_id", "started_at"),
)

# Counts the changes to each board's entries, under the name LISTINGS those to the datasets and
# tasks, and under JOBS those to the jobs. The webapp keeps what it has read for as long as these
# stand, so every writer adds to them.
revisions = _table(
    "revisions",
    Column("subject", String(160), primary_key=True),
    Column("number", BigInteger, nullable=False),
)
LISTINGS = ""
JOBS = "jobs"  # A task's board has a dot in its name.


def revise(subject: str) -> Insert:
    """Run it before a change to entries, so that writers take their locks in one order."""
    first = insert(revisions).values(subject=subject, number=1)
    return first.on_duplicate_key_update(number=revisions.c.number + 1)


# A publication whose files are written and whose tables are ready to be swapped in.
intents = _table(
    "intents",
    Column("dataset", String(64), primary_key=True),
    Column("publication", JSON, nullable=False),
)


def _columns(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(name, kind) for name in names.split()]


# The one table that guests see, with the columns that it has at CTU.
information = Table(
    "information",
    metadata,
    Column("database_name", String(64, collation="utf8mb4_nopad_bin"), primary_key=True),
    Column("dataset_name", Text),
    *_columns(Boolean, "is_primary_version is_hidden is_artificial"),
    *_columns(Text, "domain description alternative_names"),
    Column("database_size", Double),  # Megabytes.
    *_columns(BigInteger, "table_count row_count row_max null_count column_count geo_count"),
    *_columns(BigInteger, "date_count lob_count string_count numeric_count primary_key_count"),
    *_columns(BigInteger, "foreign_key_count composite_foreign_key_count"),
    Column("self_referencing_table_count", BigInteger),
    Column("has_loop", Boolean),
    *_columns(Text, "target_table target_column target_id target_timestamp task"),
    *_columns(BigInteger, "instance_count class_count"),
    Column("majority_class_ratio", Double),
    schema="meta",
)


def open_catalogue(url: URL) -> Engine:
    """Times in the catalogue are UTC."""
    return create_engine(
        url.set(database=CATALOGUE),
        connect_args={"ssl_disabled": is_local(url)},
        pool_pre_ping=True,
        isolation_level="READ COMMITTED",
    )
