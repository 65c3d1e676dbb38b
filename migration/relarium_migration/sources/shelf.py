"""Turns paths and addresses into sources, and keeps what one run fetches or unpacks meanwhile."""

import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from relarium.errors import RelariumError, first_few
from relarium.locks import is_locked, locked
from relarium.sql.sqlite.files import is_sqlite_file
from relarium_migration.dump.compression import plain_name
from relarium_migration.dump.division import Part, divide
from relarium_migration.progress import progress_of
from relarium_migration.schema_file import SCHEMA_FILE
from relarium_migration.source import Source, file_sha256
from relarium_migration.sources.archives import is_archive, unpack
from relarium_migration.sources.download import download
from relarium_migration.sources.dumps import Dump, DumpPart, open_dump
from relarium_migration.tabular.folder import Folder, is_table_file
from relarium_migration.tabular.sqlite import Sqlite

_DATABASES = (".sql", ".sqlite", ".sqlite3", ".db")


def name_of(path: Path) -> str:
    """The name that a file or folder gives its dataset."""
    stem = path.resolve().name if path.is_dir() else plain_name(path).stem
    return re.sub(r"[^A-Za-z0-9_-]+", "_", stem).strip("_-")


def _suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


def _files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    found = (path for path in sorted(folder.rglob("*")) if not path.name.startswith("."))
    return [path for path in found if _suffix(path) in suffixes and path.is_file()]


@contextmanager
def open_shelf(work: Path, names: Collection[str]) -> Iterator["Shelf"]:
    """Each run has a folder of its own, and clears those of runs that were killed."""
    with ExitStack() as stack:
        with locked(work / "shelves.lock"):
            for old in work.glob("shelf-*"):
                if not is_locked(old / "lock"):
                    shutil.rmtree(old)
            folder = Path(tempfile.mkdtemp(prefix="shelf-", dir=work))
            stack.enter_context(locked(folder / "lock"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield Shelf(folder, work / "downloads", names)


class Shelf:
    """`names` are the datasets that the run wants: nothing else is unpacked or divided out."""

    def __init__(self, folder: Path, partials: Path, names: Collection[str]) -> None:
        self._folder, self._partials, self._names = folder, partials, names
        self.sha256 = cache(file_sha256)
        self._fetched: dict[str, Path] = {}
        self._unpacked: dict[Path, Path] = {}
        self._divided: dict[Path, dict[str, Part | None]] = {}

    def fetch(self, address: str, name: str) -> Path:
        if address not in self._fetched:
            with progress_of(name) as progress:
                self._fetched[address] = download(address, self._partials, self._new(), progress)
        return self._fetched[address]

    def source(self, path: Path, name: str) -> Source:
        """The one dataset that a path holds or, of several, the one called `name`."""
        if is_archive(path):
            path = self._unpack(path, unwanted=())
        if path.is_dir():
            found, tables = _files(path, _DATABASES), list(filter(is_table_file, path.iterdir()))
            # A download's folder holds the same rows in every form, and a schema file.
            if tables and (not found or (path / SCHEMA_FILE).exists()):
                return Folder(path)
            is_alone = len(found) == 1 and not tables
            named = found if is_alone else [file for file in found if name_of(file) == name]
            if len(named) != 1:
                held = first_few(f.name for f in found + tables) or "no dump, CSV or Parquet file"
                raise RelariumError(f"the folder or archive holds {held}. Name one file.")
            path = named[0]
        if is_table_file(path):
            return Folder(path)
        return Sqlite(path) if is_sqlite_file(path) else Dump(path)

    def part(self, dump: Path, name: str) -> DumpPart:
        """One database of a dump that holds several."""
        parts = self._divide(dump)
        if part := parts.get(name):
            return DumpPart(part)
        raise RelariumError(
            f"{dump.name} holds several databases ({first_few(parts)}). "
            "Name the dataset after one of them."
        )

    def schema_file(self, path: Path) -> Path | None:
        """The one that a folder or an archive brings along."""
        file = (self._unpack(path, unwanted=()) if is_archive(path) else path) / SCHEMA_FILE
        return file if file.is_file() else None

    def collect(
        self, path: Path, known: Collection[str], needed: Collection[str]
    ) -> dict[str, list[Path]]:
        """For each wanted name, the files that hold it, in a folder, an archive or a dump.

        While one of the `needed` is lacking, each dump that is named after none of the `known`
        datasets is searched for the databases inside it.
        """
        if is_archive(path):
            path = self._unpack(path, unwanted=set(known) - set(self._names))
        found: dict[str, list[Path]] = defaultdict(list)
        files = _files(path, _DATABASES) if path.is_dir() else [path]
        for file in files:
            found[name_of(file)].append(file)
        for file in files:
            is_lacking = any(name not in found for name in needed)
            if is_lacking and name_of(file) not in known and _suffix(file) == ".sql":
                try:
                    inside = [name for name, part in self._divide(file).items() if part]
                except RelariumError as error:
                    if len(files) == 1:
                        raise RelariumError(f"{file.name}, {error}") from None
                    print(f"{file.name} was passed over: {error}", file=sys.stderr)
                    continue
                found |= {name: [file] for name in inside if name not in found}
        return {name: files for name, files in found.items() if name in self._names}

    def is_divided(self, path: Path) -> bool:
        return path in self._divided

    def _new(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def _unpack(self, archive: Path, unwanted: Collection[str]) -> Path:
        if archive not in self._unpacked:
            with progress_of(f"Unpacking {archive.name}"):
                folder = unpack(archive, self._new(), lambda file: name_of(file) not in unwanted)
            self._unpacked[archive] = folder
        return self._unpacked[archive]

    def _divide(self, dump: Path) -> dict[str, Part | None]:
        if dump not in self._divided:
            with progress_of("Dividing") as progress, open_dump(dump, progress) as stream:
                self._divided[dump] = divide(stream, self._new(), self._names.__contains__)
        return self._divided[dump]
