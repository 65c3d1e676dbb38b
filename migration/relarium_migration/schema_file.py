"""The TOML file that adds to a source what it does not say itself: keys, types, times and tasks."""

import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import ConfigDict, Field, ValidationError

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.task import TaskKind

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


class _Strict(Frozen):
    model_config = ConfigDict(extra="forbid")


class KeyEntry(_Strict):
    columns: tuple[str, ...] = Field(min_length=1)
    parent: str
    parent_columns: tuple[str, ...] = ()
    """By default the parent's primary key."""


class TableEntry(_Strict):
    """A key that is not given is inferred. An empty list says that there is none."""

    primary_key: tuple[str, ...] | None = None
    foreign_keys: tuple[KeyEntry, ...] | None = None
    time: str | None = None
    file: str | None = None
    """In a folder, the table's file, where that is not named after it."""
    types: dict[str, str] = {}
    """The SQL type of a column of a file, such as `varchar(9) collate utf8mb4_general_ci`."""


class TaskEntry(_Strict):
    target: str
    kind: TaskKind | None = None
    exclude: tuple[str, ...] = ()


class SchemaFile(_Strict):
    tables: dict[str, TableEntry] = {}
    tasks: dict[Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")], TaskEntry] = {}

    def table(self, name: str) -> TableEntry:
        return self.tables.get(name, TableEntry())


def read_schema_file(path: Path) -> SchemaFile:
    try:
        return SchemaFile.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise RelariumError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise RelariumError(f"{path}, at {place}: {first['msg']}.") from None
