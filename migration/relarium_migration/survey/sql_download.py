"""The whole dataset as one gzipped dump."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from isal import igzip

from relarium.schema import Table
from relarium.sql.connect import Session, query, quote
from relarium_migration.sqltext import EXACT_MODE, page_statements
from relarium_migration.tidy import View

# The closing lines undo the opening ones, which lets a reader tell that the dump is whole.
_OPENING = f"""\
/*!40101 SET @OLD_SQL_MODE = @@SQL_MODE, @OLD_TIME_ZONE = @@TIME_ZONE */;
SET {EXACT_MODE}, foreign_key_checks = 0;
/*M!100201 SET check_constraint_checks = 0, innodb_strict_mode = 0 */;
"""
_CLOSING = "\nSET sql_mode = @OLD_SQL_MODE, time_zone = @OLD_TIME_ZONE, foreign_key_checks = 1;\n"


def table_definition(session: Session, table: str) -> str:
    return str(query(session, f"SHOW CREATE TABLE {quote(table)}")[0][1])


class DumpWriter:
    def __init__(self, path: Path) -> None:
        # With no time in its header, the same rows give the same file.
        self._file = igzip.GzipFile(path, "wb", compresslevel=2, mtime=0)
        self._file.write(_OPENING.encode())

    def begin(self, session: Session, table: Table) -> None:
        self._table = table
        self._file.write(f"\n{table_definition(session, table.name)};\n".encode())

    def write(self, page: pl.DataFrame) -> None:
        for statement in page_statements(self._table, page):
            self._file.write(statement)
            self._file.write(b";\n")

    def write_views(self, views: Sequence[View]) -> None:
        self._file.write("".join(f"\n{view.definition};\n" for view in views).encode())

    def finish(self) -> None:
        self._file.write(_CLOSING.encode())

    def close(self) -> None:
        self._file.close()
