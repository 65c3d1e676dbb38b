"""Unpacks zip and tar files. A member's path is dropped, so it cannot reach outside the folder."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from relarium.errors import RelariumError
from relarium_migration.dump.compression import decompressed, plain_name


def is_archive(path: Path) -> bool:
    return path.is_file() and plain_name(path).suffix.lower() in (".zip", ".tar", ".tgz")


def unpack(archive: Path, folder: Path, is_wanted: Callable[[Path], bool]) -> None:
    try:
        for member, content in _members(archive):
            target = folder / PurePosixPath(member.replace("\\", "/")).name
            if target.name.startswith(".") or target == folder or not is_wanted(target):
                continue
            if target.exists():
                raise RelariumError(f"{archive.name} holds two files named {target.name}.")
            with target.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RelariumError(f"{archive.name} cannot be unpacked ({error}). Is it whole?") from None


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as content:
                        yield info.filename, content
        return
    with (
        archive.open("rb") as file,
        decompressed(archive, file) as stream,
        tarfile.open(fileobj=stream, mode="r|*") as tar,
    ):
        for entry in tar:
            if entry.isfile() and (extracted := tar.extractfile(entry)):
                yield entry.name, extracted
