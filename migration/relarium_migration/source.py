"""Where a dataset's tables come from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from sqlalchemy import URL

from relarium_migration.notes import Notes
from relarium_migration.progress import Progress
from relarium_migration.schema_file import SchemaFile


@dataclass(frozen=True)
class Workshop:
    """What a source has to work with."""

    url: URL
    """The loader's login to the empty staging database."""
    folder: Path
    """For scratch files."""
    extras: SchemaFile
    notes: Notes
    progress: Progress = lambda _: None


class Source(Protocol):
    def digest(self) -> str:
        """Changes whenever the tables may have."""

    def load(self, workshop: Workshop) -> SchemaFile | None:
        """Fill the staging database. A source that infers keys returns those that it inferred."""


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
