"""All that is said about a dataset before it is loaded, by the manifest or on the command line."""

import re

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.records import About
from relarium_migration.schema_file import NAME_PATTERN, SchemaFile

_RESERVED = re.compile(r"mysql|sys|meta|(information|performance)_schema|relarium(_.*)?", re.I)


class Declaration(Frozen):
    name: str
    about: About
    extras: SchemaFile = SchemaFile()
    time: str | None = None
    """The column of the main task's table that dates its rows."""
    needs_tasks: bool = True
    """Whether a task that does not fit the data fails the dataset, or is only left out."""
    infers_keys: bool = False
    """Whether keys are proposed for a dump that declares no foreign key."""


def is_valid_name(name: str) -> bool:
    return bool(re.fullmatch(NAME_PATTERN, name)) and not _RESERVED.fullmatch(name)


def check_name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise RelariumError(
            f"{name!r} cannot name a dataset: use up to 64 letters, digits, _ and -, "
            "starting with a letter or digit."
        )
    if not is_valid_name(name):
        raise RelariumError(f"{name!r} cannot name a dataset: the server uses that name itself.")
    return name
