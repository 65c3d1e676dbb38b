"""Unpacks zip and tar files. No member's path can reach outside the folder."""

import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from relarium.errors import RelariumError
from relarium_migration.dump.compression import decompressed, plain_name
from relarium_migration.tabular.folder import is_users


def is_archive(path: Path) -> bool:
    return path.is_file() and plain_name(path).suffix.lower() in (".zip", ".tar", ".tgz")


def unpack(archive: Path, folder: Path, is_wanted: Callable[[Path], bool]) -> Path:
    """Returns the folder or, where all lies in one folder inside it, that one."""
    try:
        for member, content in _members(archive):
            parts = [part for part in re.split(r"[/\\]", member) if part not in ("", ".", "..")]
            target = folder.joinpath(*parts)
            if not parts or not all(map(is_users, parts)) or not is_wanted(target):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if target.exists():
                raise RelariumError(f"{archive.name} holds two files named {target.name}.")
            with target.open("wb") as file:
                shutil.copyfileobj(content, file, 1 << 20)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RelariumError(f"{archive.name} cannot be unpacked ({error}). Is it whole?") from None
    while len(inside := list(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    return folder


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
