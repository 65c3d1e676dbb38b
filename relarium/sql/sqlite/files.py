"""Opens a SQLite file without writing to it or beside it."""

import shutil
import sqlite3
from pathlib import Path

_MAGIC = b"SQLite format 3\0"
_WAL_MARK = b"\2\2"


def is_sqlite_file(path: Path) -> bool:
    return path.is_file() and _header(path).startswith(_MAGIC)


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


def sqlite_files(path: Path) -> list[Path]:
    """The file, and the log beside it that holds its latest changes."""
    path = path.resolve()
    logs = (path.with_name(path.name + ending) for ending in ("-wal", "-journal"))
    return [path, *(log for log in logs if log.exists() and log.stat().st_size)]


def open_snapshot(path: Path, scratch: Path) -> sqlite3.Connection:
    path, *logs = sqlite_files(path)
    # Even a reader of a WAL database would leave files beside it.
    is_at_rest = not logs and _header(path).endswith(_WAL_MARK)
    try:
        return _snapshot(path, "immutable=1" if is_at_rest else "mode=ro")
    except sqlite3.OperationalError:
        if not logs:
            raise
    # Replaying a log takes writing, which is done to a copy.
    for file in (path, *logs):
        shutil.copyfile(file, scratch / file.name)
    return _snapshot(scratch / path.name, "mode=rw")


def _snapshot(path: Path, mode: str) -> sqlite3.Connection:
    database = sqlite3.connect(f"{path.absolute().as_uri()}?{mode}", uri=True)
    try:
        database.execute("BEGIN")
        database.execute("SELECT COUNT(*) FROM sqlite_master").fetchone()
    except sqlite3.Error:
        database.close()
        raise
    return database
