"""Brings the catalogue's tables to this release's revision."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from relarium.errors import RelariumError

MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
"""Each file's name starts with its revision, so a current catalogue is known without Alembic."""


def stored_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def check_revision(revision: str | None, owner: str) -> None:
    if revision is not None and revision not in REVISIONS:
        raise RelariumError(
            f"{owner} is from a newer release: it has revision {revision}, and this Relarium "
            f"reads up to {REVISIONS[-1]}. Upgrade Relarium. Nothing was changed."
        )


def upgrade(connection: Connection, revision: str = REVISIONS[-1]) -> None:
    check_revision(stored := stored_revision(connection), "The site's catalogue")
    if stored != revision:
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, revision)
