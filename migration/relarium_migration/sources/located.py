"""A source named by a path or an address, which is touched no sooner than it must be."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from relarium.errors import RelariumError
from relarium_migration.dump.errors import SeveralDatabasesError
from relarium_migration.schema_file import SchemaFile, read_schema_file
from relarium_migration.source import Workshop
from relarium_migration.sources.archives import is_archive
from relarium_migration.sources.dumps import Dump
from relarium_migration.sources.shelf import Shelf
from relarium_migration.tabular.folder import Folder


@dataclass(frozen=True)
class Located:
    shelf: Shelf
    name: str
    place: Path | str
    """A path, or an http address."""
    sha256: str = ""

    def digest(self) -> str:
        """An address with a declared hash need not be fetched to know that it is unchanged."""
        if self.sha256 and isinstance(self.place, str):
            return self.sha256
        if not is_archive(self._path):
            source = self.shelf.source(self._path, self.name)
            if not isinstance(source, Dump):
                return source.digest()
        return self.shelf.sha256(self._path)  # Many datasets may share this one file.

    def load(self, workshop: Workshop) -> SchemaFile | None:
        """After a `SeveralDatabasesError` the dump is divided, and a second call loads its part."""
        source = self.shelf.source(self._path, self.name)
        if isinstance(source, Folder) and (file := self.shelf.schema_file(self._path)):
            tables = workshop.extras.tables or read_schema_file(file).tables
            workshop = replace(workshop, extras=SchemaFile(tables=tables))
        if not isinstance(source, Dump):
            return source.load(workshop)
        if self.shelf.is_divided(source.path):
            self.shelf.part(source.path, self.name).load(workshop)
            return None
        try:
            source.load(workshop)
        except SeveralDatabasesError:
            self.shelf.part(source.path, self.name)
            raise
        return None

    @cached_property
    def _path(self) -> Path:
        place = self.place
        path = self.shelf.fetch(place, self.name) if isinstance(place, str) else place
        if not path.exists():
            raise RelariumError(f"its source, {path}, does not exist.")
        if self.sha256 and (actual := self.shelf.sha256(path)) != self.sha256:
            raise RelariumError(
                f"{path.name} has the SHA-256 {actual}, and the manifest says {self.sha256}. "
                "The file is damaged or has changed."
            )
        return path
