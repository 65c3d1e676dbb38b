"""What to predict, what a model may see, and how its predictions are keyed."""

from enum import StrEnum

from relarium.errors import RelariumError, unknown
from relarium.frozen import Frozen
from relarium.records import Score
from relarium.schema import ForeignKey, Schema, Table

FOLD = "fold"
PREDICTION = "prediction"
FOLD_COUNT = 5


class TaskKind(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


class Split(StrEnum):
    RANDOM = "random"
    GROUPED = "grouped"
    TEMPORAL = "temporal"


class Target(Frozen):
    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


class Hidden(Frozen):
    """A column that no model may see or, with no column, a whole table."""

    table: str
    column: str | None = None

    def __str__(self) -> str:
        return self.table if self.column is None else f"{self.table}.{self.column}"


class LeakKind(StrEnum):
    COPY = "copy"
    FOREIGN_KEY = "foreign key"
    SPELLING = "spelling"
    DETERMINANT = "determinant"
    SUM = "sum"


class Finding(Frozen):
    """A way in which the data may give the target away."""

    kind: LeakKind
    places: tuple[Hidden, ...]
    """The columns that do so."""
    evidence: str
    """A sentence or two in plain words, with the counts."""
    hides: tuple[Hidden, ...] = ()
    """What is hidden by default because of it."""


class TaskDefinition(Frozen):
    """A task as its author states it. With no `kind`, the target's values decide."""

    name: str = "main"
    target: Target
    kind: TaskKind | None = None
    hidden: tuple[Hidden, ...] = ()
    findings: tuple[Finding, ...] = ()
    """Of the leak audit. What they hide is in `hidden` too."""
    split: Split = Split.RANDOM
    group: str | None = None
    """In a grouped split, the column of the target's table whose equal values share a fold."""
    times: dict[str, str] = {}
    """In a temporal split, the column that dates each table that has one."""


class Task(TaskDefinition):
    """One version of a task, bound to its data."""

    dataset: str
    kind: TaskKind
    version: str
    key: tuple[str, ...]
    """The key's columns as `folds.csv` and submissions name them."""
    key_source: tuple[str, ...]
    """The same columns as the target table names them."""
    metric: str
    classes: tuple[str, ...] = ()
    class_sizes: tuple[int, ...] = ()
    labelled_rows: int
    tested_folds: tuple[int, ...]
    visibility: str
    baseline: Score | None = None
    """The score of the majority class, or the mean, of the folds that a model may learn from."""

    @property
    def board(self) -> str:
        return board_name(self.dataset, self.name)


def board_name(dataset: str, task: str) -> str:
    return f"{dataset}.{task}"


def probability_column(label: str) -> str:
    return f"p_{label}"


def find_hidden(schema: Schema, text: str) -> Hidden:
    """Resolve `TABLE[.COLUMN]` against the schema, since a name may itself hold a dot."""
    if text in schema.table_names:
        return Hidden(table=text)
    owners = [table for table in schema.tables if text.startswith(f"{table.name}.")]
    if not owners:
        raise unknown("table", text.partition(".")[0], schema.table_names)
    columns = [(table, text[len(table.name) + 1 :]) for table in owners]
    table, name = next((pair for pair in columns if pair[1] in pair[0].column_names), columns[0])
    return Hidden(table=table.name, column=table.column(name).name)


def find_target(schema: Schema, text: str) -> Target:
    place = find_hidden(schema, text)
    if place.column is None:
        raise RelariumError(f"The target {text!r} is a table. Name a column, as TABLE.COLUMN.")
    return Target(table=place.table, column=place.column)


def visible_schema(schema: Schema, task: TaskDefinition) -> Schema:
    """What a model may take as input.

    It lacks the target, all that the task hides, the views, the columns that refer to the target
    (they copy it), and every key that needs one of those or an absent table.
    """
    tables = {table.name for table in schema.tables}
    tables -= {place.table for place in task.hidden if place.column is None}
    gone = _copies(schema, task.target) | {(place.table, place.column) for place in task.hidden}

    def whole(table: str, columns: tuple[str, ...]) -> bool:
        return table in tables and not any((table, column) in gone for column in columns)

    def holds(table: Table, key: ForeignKey) -> bool:
        return whole(table.name, key.columns) and whole(key.parent, key.parent_columns)

    return Schema(
        tables=tuple(
            table.model_copy(
                update={
                    "columns": tuple(c for c in table.columns if whole(table.name, (c.name,))),
                    "primary_key": table.primary_key * whole(table.name, table.primary_key),
                    "foreign_keys": tuple(key for key in table.foreign_keys if holds(table, key)),
                }
            )
            for table in schema.tables
            if table.name in tables
        )
    )


def _copies(schema: Schema, target: Target) -> set[tuple[str, str | None]]:
    """The target, and each column that a chain of foreign keys ties to it from below."""
    copies: set[tuple[str, str | None]] = {(target.table, target.column)}
    while fresh := {
        (table.name, column)
        for table in schema.tables
        for key in table.foreign_keys
        for column, parent_column in zip(key.columns, key.parent_columns, strict=True)
        if (key.parent, parent_column) in copies and (table.name, column) not in copies
    }:
        copies |= fresh
    return copies
