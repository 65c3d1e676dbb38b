"""A dump as a source, whole or one database of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from relarium_migration.dump.compression import decompressed
from relarium_migration.dump.division import Part
from relarium_migration.dump.restore import restore_dump, restore_statements
from relarium_migration.dump.statements import Statement
from relarium_migration.progress import Progress
from relarium_migration.source import Workshop, file_sha256


@dataclass(frozen=True)
class Dump:
    path: Path

    def digest(self) -> str:
        return file_sha256(self.path)

    def load(self, workshop: Workshop) -> None:
        with open_dump(self.path, workshop.progress) as stream:
            restore_dump(workshop.url, stream, workshop.notes)


@dataclass(frozen=True)
class DumpPart:
    part: Part

    def load(self, workshop: Workshop) -> None:
        def statements() -> Iterator[Statement]:
            for statement in self.part.statements():
                workshop.progress(f"loading line {statement.line:,}")
                yield statement

        restore_statements(workshop.url, statements(), workshop.notes)


@contextmanager
def open_dump(path: Path, progress: Progress) -> Iterator[IO[bytes]]:
    size = max(path.stat().st_size, 1)
    with path.open("rb") as file, decompressed(path, file) as stream:

        class Watched:
            def read(self, count: int) -> bytes:
                progress(f"reading {path.name}, {file.tell() / size:.0%}")
                return stream.read(count)

        yield cast(IO[bytes], Watched())
