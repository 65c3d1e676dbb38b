"""What the catalogue says that a site holds."""

from sqlalchemy import Connection, select, union

from relarium.catalogue.tables import board_versions, datasets, entries, files


def published_names(connection: Connection) -> list[str]:
    return list(connection.scalars(select(datasets.c.name).where(~datasets.c.removed)))


def needed_files(connection: Connection) -> list[str]:
    """Their SHA-256s."""
    referred = union(
        select(files.c.sha256),
        select(board_versions.c.folds_sha256),
        select(board_versions.c.answers_sha256),
        select(entries.c.predictions_sha256).where(entries.c.predictions_sha256.is_not(None)),
    )
    return sorted(connection.scalars(referred))
