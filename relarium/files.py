"""Immutable files, each named by the SHA-256 of its content."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from relarium.records import File


@contextmanager
def emptied(folder: Path) -> Iterator[Path]:
    """A folder for scratch files. What a killed process left in it is cleared first."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True)
class FileStore:
    root: Path

    def path(self, sha256: str) -> Path:
        return self.root / sha256

    def names(self) -> list[str]:
        """The SHA-256 of every file."""
        return sorted(path.name for path in self.root.glob("[0-9a-f]" * 64))

    def put(self, name: str, content: bytes) -> File:
        with self.draft() as path:
            path.write_bytes(content)
            return self.keep(name, path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An empty file on the store's file system, to write and then `keep`."""
        self.root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.root, prefix="draft-") as folder:
            yield Path(folder) / "file"

    def keep(self, name: str, path: Path) -> File:
        """Move a file in. On return it survives a power cut, so the catalogue may refer to it."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())
        size = path.stat().st_size
        path.replace(self.path(sha256))
        folder = os.open(self.root, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return File(name=name, sha256=sha256, size=size)
