"""The format of a backup: a ZIP file of the catalogue's rows and of every stored file.

A dataset's tables are not copied, since its SQL download is among the files.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Connection, Table, column, select, table

from relarium.catalogue.upgrading import check_revision
from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.sql.connect import Session, base_tables, query, quote

FORMAT = 1
MANIFEST, FILES, ROWS = "backup.json", "files/", "catalogue/"
ROWS_A_STATEMENT = 200


class TableSum(Frozen):
    rows: int
    checksum: int


class Manifest(Frozen):
    format: int = FORMAT
    made_at: datetime
    revision: str
    """Of the catalogue."""
    server: str
    """MariaDB's release series. Checksums are comparable only within one."""
    catalogue: dict[str, int]
    """The rows of each table, by `DATABASE.TABLE`."""
    files: int
    datasets: dict[str, dict[str, TableSum]]


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    """Reads it through first, so that nothing is replaced by a damaged backup."""
    damaged = f"{path} is damaged, or is no backup of Relarium. Copy it again."
    try:
        archive = ZipFile(path)
        content = json.loads(archive.read(MANIFEST))
        if content["format"] > FORMAT:
            raise RelariumError(f"{path} is from a newer release. Upgrade Relarium.")
        manifest = Manifest.model_validate(content)
        needed = {ROWS + name for name in manifest.catalogue}
        names = set(archive.namelist())
        is_whole = needed <= names and sum(n.startswith(FILES) for n in names) == manifest.files
        if not is_whole or archive.testzip() is not None:
            raise RelariumError(damaged)
    except (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError):
        raise RelariumError(damaged) from None
    with archive:
        check_revision(manifest.revision, str(path))
        yield archive, manifest


def write_rows(archive: ZipFile, connection: Connection, source: Table) -> int:
    """As lines of JSON: the columns' names, and then each row's values as the server sent them."""
    names, count = source.columns.keys(), 0
    plain = table(source.name, *map(column, names), schema=source.schema)
    rows = connection.execute(select(plain).execution_options(stream_results=True))
    with archive.open(ROWS + qualified(connection, source), "w", force_zip64=True) as file:
        file.write(json.dumps(names).encode() + b"\n")
        for row in rows:
            file.write(json.dumps(tuple(row), default=_as_json).encode() + b"\n")
            count += 1
    return count


def read_rows(archive: ZipFile, connection: Connection, name: str) -> None:
    database, _, own = name.partition(".")
    with archive.open(ROWS + name) as file:
        names = json.loads(file.readline())
        plain = table(own, *map(column, names), schema=database)
        rows = (
            dict(zip(names, json.loads(line, object_hook=_as_bytes), strict=True)) for line in file
        )
        while batch := list(islice(rows, ROWS_A_STATEMENT)):
            connection.execute(plain.insert(), batch)


def qualified(connection: Connection, source: Table) -> str:
    return f"{source.schema or connection.engine.url.database}.{source.name}"


def table_sums(session: Session, database: str) -> dict[str, TableSum]:
    return {
        name: TableSum(
            rows=query(session, f"SELECT COUNT(*) FROM {quote(database, name)}")[0][0],
            checksum=query(session, f"CHECKSUM TABLE {quote(database, name)}")[0][1],
        )
        for name in base_tables(session, database)
    }


def server_series(session: Session) -> str:
    return ".".join(query(session, "SELECT VERSION()")[0][0].split(".")[:2])


def _as_json(value: bytes | datetime) -> Any:
    return {"base64": b64encode(value).decode()} if isinstance(value, bytes) else str(value)


def _as_bytes(value: dict[str, str]) -> bytes:
    return b64decode(value["base64"])
