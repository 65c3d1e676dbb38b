"""The catalogue's first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

OPTIONS: dict[str, Any] = {
    "mysql_collate": "utf8mb4_nopad_bin",
    "mysql_stats_auto_recalc": "1",
    "if_not_exists": True,
}


def upgrade() -> None:
    op.create_table(
        "boards",
        sa.Column("name", sa.String(length=160), nullable=False),
        sa.Column("dataset", sa.String(length=64), nullable=True),
        sa.Column("version", sa.String(length=16), nullable=False),
        sa.Column("open", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        **OPTIONS,
    )
    op.create_index(
        op.f("ix_boards_dataset"), "boards", ["dataset"], unique=False, if_not_exists=True
    )
    op.create_table(
        "datasets",
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.Column("schema", sa.JSON(), nullable=False),
        sa.Column("recipe", sa.String(length=64), nullable=False),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        **OPTIONS,
    )
    op.create_table(
        "files",
        sa.Column("dataset", sa.String(length=64), nullable=False),
        sa.Column("name", sa.String(length=160), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("dataset", "name", "sha256"),
        **OPTIONS,
    )
    op.create_table(
        "heritage",
        sa.Column("name", sa.String(length=255), nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        **OPTIONS,
    )
    op.create_table(
        "intents",
        sa.Column("dataset", sa.String(length=64), nullable=False),
        sa.Column("publication", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("dataset"),
        **OPTIONS,
    )
    op.create_table(
        "information",
        sa.Column(
            "database_name", sa.String(length=64, collation="utf8mb4_nopad_bin"), nullable=False
        ),
        sa.Column("dataset_name", sa.Text(), nullable=True),
        sa.Column("is_primary_version", sa.Boolean(), nullable=True),
        sa.Column("is_hidden", sa.Boolean(), nullable=True),
        sa.Column("is_artificial", sa.Boolean(), nullable=True),
        sa.Column("domain", sa.Text(), nullable=True),
        sa.Column("description", sa.Text(), nullable=True),
        sa.Column("alternative_names", sa.Text(), nullable=True),
        sa.Column("database_size", sa.Double(), nullable=True),
        sa.Column("table_count", sa.BigInteger(), nullable=True),
        sa.Column("row_count", sa.BigInteger(), nullable=True),
        sa.Column("row_max", sa.BigInteger(), nullable=True),
        sa.Column("null_count", sa.BigInteger(), nullable=True),
        sa.Column("column_count", sa.BigInteger(), nullable=True),
        sa.Column("geo_count", sa.BigInteger(), nullable=True),
        sa.Column("date_count", sa.BigInteger(), nullable=True),
        sa.Column("lob_count", sa.BigInteger(), nullable=True),
        sa.Column("string_count", sa.BigInteger(), nullable=True),
        sa.Column("numeric_count", sa.BigInteger(), nullable=True),
        sa.Column("primary_key_count", sa.BigInteger(), nullable=True),
        sa.Column("foreign_key_count", sa.BigInteger(), nullable=True),
        sa.Column("composite_foreign_key_count", sa.BigInteger(), nullable=True),
        sa.Column("self_referencing_table_count", sa.BigInteger(), nullable=True),
        sa.Column("has_loop", sa.Boolean(), nullable=True),
        sa.Column("target_table", sa.Text(), nullable=True),
        sa.Column("target_column", sa.Text(), nullable=True),
        sa.Column("target_id", sa.Text(), nullable=True),
        sa.Column("target_timestamp", sa.Text(), nullable=True),
        sa.Column("task", sa.Text(), nullable=True),
        sa.Column("instance_count", sa.BigInteger(), nullable=True),
        sa.Column("class_count", sa.BigInteger(), nullable=True),
        sa.Column("majority_class_ratio", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("database_name"),
        schema="meta",
        if_not_exists=True,
    )
    op.create_table(
        "revisions",
        sa.Column("subject", sa.String(length=160), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("subject"),
        **OPTIONS,
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.String(length=64), nullable=False),
        sa.Column("sha256", sa.String(length=64), nullable=False),
        sa.Column("is_learner", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("sha256"),
        **OPTIONS,
    )
    op.create_table(
        "board_versions",
        sa.Column("board", sa.String(length=160), nullable=False),
        sa.Column("version", sa.String(length=16), nullable=False),
        sa.Column("definition", sa.JSON(), nullable=False),
        sa.Column("folds_sha256", sa.String(length=64), nullable=False),
        sa.Column("answers_sha256", sa.String(length=64), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["board"],
            ["boards.name"],
        ),
        sa.PrimaryKeyConstraint("board", "version"),
        **OPTIONS,
    )
    op.create_table(
        "entries",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("board", sa.String(length=160), nullable=False),
        sa.Column("version", sa.String(length=16), nullable=False),
        sa.Column("model", sa.String(length=100), nullable=False),
        sa.Column("token_id", sa.BigInteger(), nullable=False),
        sa.Column("provenance", sa.String(length=16), nullable=False),
        sa.Column("metrics", sa.JSON(), nullable=False),
        sa.Column("intervals", sa.JSON(), nullable=False),
        sa.Column("losses", sa.LargeBinary(), nullable=True),
        sa.Column("seed", sa.BigInteger(), nullable=True),
        sa.Column("links", sa.JSON(), server_default="[]", nullable=False),
        sa.Column("settings", sa.JSON(), server_default="{}", nullable=False),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("hardware", sa.String(length=200), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("ignored_rows", sa.BigInteger(), nullable=False),
        sa.Column("predictions_sha256", sa.String(length=64), nullable=True),
        sa.Column("digest", sa.String(length=64), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("withdrawn_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["board", "version"],
            ["board_versions.board", "board_versions.version"],
        ),
        sa.ForeignKeyConstraint(
            ["token_id"],
            ["tokens.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("digest"),
        **OPTIONS,
    )
    op.create_index(
        "recent_entries", "entries", ["token_id", "created_at"], unique=False, if_not_exists=True
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("board", sa.String(length=160), nullable=False),
        sa.Column("version", sa.String(length=16), nullable=False),
        sa.Column("model", sa.String(length=100), nullable=False),
        sa.Column("token_id", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.String(length=16), nullable=False),
        sa.Column("lease", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["board", "version"],
            ["board_versions.board", "board_versions.version"],
        ),
        sa.ForeignKeyConstraint(
            ["token_id"],
            ["tokens.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        **OPTIONS,
    )
    op.create_index(
        "jobs_by_state", "jobs", ["state", "token_id"], unique=False, if_not_exists=True
    )
    op.create_index(
        "one_job",
        "jobs",
        ["board", "version", "model", "token_id"],
        unique=True,
        if_not_exists=True,
    )
    op.create_index(
        "recent_jobs", "jobs", ["token_id", "started_at"], unique=False, if_not_exists=True
    )
    op.create_table(
        "diagnoses",
        sa.Column("entry_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("record", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"],
            ["entries.id"],
        ),
        sa.PrimaryKeyConstraint("entry_id"),
        **OPTIONS,
    )
