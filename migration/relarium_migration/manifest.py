"""Reads and checks `dumps_manifest.csv`, which declares every dataset."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from relarium.declaring import TaskEntry
from relarium.errors import RelariumError, unknown
from relarium.records import About
from relarium.task import TaskKind
from relarium_migration.declaration import Declaration, check_name
from relarium_migration.schema_file import SchemaFile, read_schema_file

COLUMNS = (
    "name", "title", "source", "sha256", "domain", "synthetic", "description", "licence", "credit",
    "target", "task", "exclude", "time", "schema",
)  # fmt: skip
STARTER = "starter:"

_TRUTH = {"": None, "yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}

T = TypeVar("T")


@dataclass(frozen=True)
class Listing:
    declaration: Declaration
    source: str
    """A URL, a starter, an absolute path, or nothing."""
    sha256: str


def read_manifest(path: Path) -> dict[str, Listing]:
    listings: dict[str, Listing] = {}
    for row in _rows(path):
        listing = _listing(row)
        name = listing.declaration.name
        if name in listings:
            raise row.error("name", f"{name} is declared twice.")
        listings[name] = listing
    return listings


@dataclass(frozen=True)
class _Row:
    path: Path
    line: int
    header: list[str]
    cells: list[str]

    def __getitem__(self, column: str) -> str:
        return dict(zip(self.header, self.cells, strict=False)).get(column, "")

    def error(self, column: str, cause: str) -> RelariumError:
        number = self.header.index(column) + 1
        return RelariumError(f"{self.path}, line {self.line}, column {number} ({column}): {cause}")

    def parsed(self, column: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(self[column])
        except (RelariumError, OSError) as error:
            raise self.error(column, str(error)) from None


def _rows(path: Path) -> Iterator[_Row]:
    """The header is the first line that has a cell `name`, under any of the usual separators."""
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeError as error:
        raise RelariumError(f"{path} is not UTF-8 ({error}). Save it as CSV UTF-8.") from None
    found = re.search(r'(?im)^(?:[^\n]*?([,;\t]))?[ "]*name[ "]*(?:([,;\t])|$)', text)
    if found is None:
        raise RelariumError(f"{path}, line 1, column 1: the header has no column `name`.")
    above = text.count("\n", 0, found.start())
    lines = io.StringIO(text[found.start() :])
    reader = csv.reader(
        lines, delimiter=found[1] or found[2] or ",", strict=True, skipinitialspace=True
    )
    try:
        header = [cell.strip().lower() for cell in next(reader)]
        _check_header(_Row(path, above + 1, header, header))
        line = above + reader.line_num + 1
        for cells in reader:
            row = _Row(path, line, header, [cell.strip() for cell in cells])
            named = [*header, *[""] * len(cells)]
            for number, (column, cell) in enumerate(zip(named, row.cells, strict=False), 1):
                if cell and not column:
                    cause = f"{cell!r} has no header. Quote a value that holds the separator."
                    raise RelariumError(f"{path}, line {line}, column {number}: {cause}")
            if any(row.cells):
                yield row
            line = above + reader.line_num + 1
    except csv.Error as error:
        line = above + reader.line_num
        raise RelariumError(f"{path}, line {line}: {error}. Check its quotes.") from None


def _check_header(row: _Row) -> None:
    for column in filter(None, row.header):
        if column not in COLUMNS:
            raise row.error(column, str(unknown("column", column, COLUMNS)))
        if row.header.count(column) > 1:
            raise row.error(column, "the header has this column twice.")


def _listing(row: _Row) -> Listing:
    name = row.parsed("name", check_name)
    if row["synthetic"].lower() not in _TRUTH:
        raise row.error("synthetic", "write yes or no, or leave it empty.")
    if not re.fullmatch(r"([0-9a-fA-F]{64})?", row["sha256"]):
        raise row.error("sha256", "a SHA-256 is 64 hexadecimal digits.")
    extras = SchemaFile()
    if row["schema"]:
        extras = row.parsed("schema", lambda text: read_schema_file(row.path.parent / text))
    if main := _main_task(row):
        if "main" in extras.tasks:
            raise row.error("target", f"{row['schema']} declares the main task as well.")
        extras = extras.model_copy(update={"tasks": {"main": main, **extras.tasks}})
    about = About(
        title=row["title"] or name,
        domain=row["domain"],
        synthetic=_TRUTH[row["synthetic"].lower()],
        description=row["description"],
        licence=row["licence"],
        credit=row["credit"],
    )
    declaration = Declaration(
        name=name, about=about, extras=extras, time=row["time"] or None, needs_tasks=False
    )
    return Listing(declaration, _source(row), row["sha256"].lower())


def _source(row: _Row) -> str:
    source = row["source"]
    if not source or source.startswith(("http://", "https://", STARTER)):
        return source
    if "://" in source:
        raise row.error("source", "a source is a path, or an http or https address.")
    return str(row.path.parent.absolute() / Path(source).expanduser())


def _main_task(row: _Row) -> TaskEntry | None:
    if not row["target"]:
        for column in ("task", "exclude", "time"):
            if row[column]:
                raise row.error(column, "this needs a target.")
        return None
    if "." not in row["target"]:
        raise row.error("target", "write a target as TABLE.COLUMN.")
    kind = row["task"].lower()
    if kind and kind not in list(TaskKind):
        raise row.error("task", "write classification or regression, or leave it empty.")
    exclude = tuple(filter(None, map(str.strip, row["exclude"].split("|"))))
    return TaskEntry(target=row["target"], kind=TaskKind(kind) if kind else None, exclude=exclude)
