"""The TOML file that adds to a source what it does not say itself: keys, types, times and tasks."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError

from relarium.declaring import KeyEntry, Strict, TaskEntry, first_fault
from relarium.errors import RelariumError

SCHEMA_FILE = "schema.toml"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"

_MEMBER = r"'(?:[^'\\]|''|\\.)*+'"
# A type goes into a CREATE TABLE as it is, so it may hold nothing else.
_SQL_TYPE = re.compile(
    r"[a-z][a-z0-9]*(?: precision)? ?"
    rf"(?:\( ?(?:\d+(?: ?, ?\d+)?|{_MEMBER}(?: ?, ?{_MEMBER})*) ?\))?"
    r"(?: unsigned| signed| zerofill| character set \w+| collate \w+)*",
    re.I | re.S | re.A,
)


def _sql_type(text: str) -> str:
    if not _SQL_TYPE.fullmatch(text):
        raise ValueError(f"{text!r} is no SQL type such as int, decimal(8,2) or varchar(9)")
    return text


class TableEntry(Strict):
    """A key that is not given is inferred. An empty list says that there is none."""

    primary_key: tuple[str, ...] | None = None
    foreign_keys: tuple[KeyEntry, ...] | None = None
    time: str | None = None
    file: str | None = None
    """In a folder, the table's file, where that is not named after it."""
    types: dict[str, Annotated[str, AfterValidator(_sql_type)]] = {}
    """The SQL type of a column of a file, such as `varchar(9) collate utf8mb4_general_ci`."""

    # How to read a CSV file, where it does not show that itself.
    delimiter: str | None = Field(default=None, pattern=r'^[^"\r\n]$')
    header_line: int | None = Field(default=None, ge=0)
    """0 if there is no header."""
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    earliest_year: int | None = Field(default=None, ge=1, le=9900)
    """A year of two digits is one of the hundred that start here."""
    null_values: tuple[str, ...] | None = None
    """Cells that are NULL even among text."""


class SchemaFile(Strict):
    tables: dict[str, TableEntry] = {}
    tasks: dict[Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")], TaskEntry] = {}

    def table(self, name: str) -> TableEntry:
        return self.tables.get(name, TableEntry())


def read_schema_file(path: Path) -> SchemaFile:
    try:
        return SchemaFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise RelariumError(f"{path} cannot be read: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise RelariumError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise RelariumError(f"{path}, {first_fault(error)}.") from None
