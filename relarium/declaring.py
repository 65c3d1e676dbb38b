"""Tasks and keys as a user states them, and their resolution against a schema."""

from pydantic import ConfigDict, Field, ValidationError

from relarium.errors import RelariumError
from relarium.frozen import Frozen
from relarium.schema import ForeignKey, Schema, Table
from relarium.task import Split, TaskDefinition, TaskKind, find_hidden, find_target

KEYS_LEFT_OUT = "Keys left out"


class Strict(Frozen):
    model_config = ConfigDict(extra="forbid")


class KeyEntry(Strict):
    columns: tuple[str, ...] = Field(min_length=1)
    parent: str
    parent_columns: tuple[str, ...] = ()
    """By default the parent's primary key."""


class TaskEntry(Strict):
    target: str
    kind: TaskKind | None = None
    exclude: tuple[str, ...] = ()
    group: str | None = None
    """A column of the target's table. Rows that share its value share a fold."""
    time: str | None = None
    """A column of the target's table. The rows are split by it, and the latest are tested."""


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"])) or "the top"
    return f"at {place}: {first['msg'].removeprefix('Value error, ')}"


def define_task(schema: Schema, name: str, entry: TaskEntry) -> TaskDefinition:
    target = find_target(schema, spelled(schema, entry.target))

    def own_column(text: str) -> str:
        place = f"{target.table}.{text.removeprefix(f'{target.table}.')}"
        return find_target(schema, spelled(schema, place)).column

    if entry.group and entry.time:
        raise RelariumError("A task is split by a group or by time, and not by both.")
    return TaskDefinition(
        name=name,
        target=target,
        kind=entry.kind,
        hidden=tuple(find_hidden(schema, spelled(schema, text)) for text in entry.exclude),
        split=Split.TEMPORAL if entry.time else Split.GROUPED if entry.group else Split.RANDOM,
        group=own_column(entry.group) if entry.group else None,
        times={target.table: own_column(entry.time)} if entry.time else {},
    )


def spelled(schema: Schema, text: str) -> str:
    """Copies of one database differ in the case of their names, by the system they came from."""
    places = [
        *schema.table_names,
        *(f"{table.name}.{column}" for table in schema.tables for column in table.column_names),
    ]
    matches = [place for place in places if place.lower() == text.lower()]
    return matches[0] if len(matches) == 1 else text


def resolve_key(schema: Schema, table: Table, key: KeyEntry) -> ForeignKey:
    parent = schema.table(key.parent)
    theirs = key.parent_columns or parent.primary_key
    if len(theirs) != len(key.columns):
        raise RelariumError(
            f"the key {spell_key(table.name, key.columns)} does not match the columns of "
            f"{parent.name} one to one. Give its parent_columns in the schema file."
        )
    return ForeignKey(
        columns=tuple(table.column(name).name for name in key.columns),
        parent=parent.name,
        parent_columns=tuple(parent.column(name).name for name in theirs),
    )


def spell_key(table: str, columns: tuple[str, ...]) -> str:
    return f"{table}.{columns[0]}" if len(columns) == 1 else f"{table}({', '.join(columns)})"
