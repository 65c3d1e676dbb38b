"""The shape of a database: tables, typed columns and keys."""

from enum import StrEnum

from relarium.errors import unknown
from relarium.frozen import Frozen


class Kind(StrEnum):
    """How a column is stored. What it means to a model is the learner's business."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    DATE = "date"
    DATETIME = "datetime"
    TIME = "time"
    BINARY = "binary"
    GEOMETRY = "geometry"

    @property
    def is_numeric(self) -> bool:
        return self in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)


class Column(Frozen):
    name: str
    sql_type: str
    kind: Kind
    nullable: bool = True
    collation: str | None = None
    generated: bool = False
    comment: str = ""


class ForeignKey(Frozen):
    """The parent's columns need not be unique, and the parent may be absent from the schema."""

    columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    inferred: bool = False
    orphans: int | None = None


class Table(Frozen):
    name: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    primary_key_inferred: bool = False
    time: str | None = None
    """The column that dates a row."""
    rows: int | None = None

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise unknown(f"column of {self.name}", name, self.column_names)


class Schema(Frozen):
    tables: tuple[Table, ...]
    views: tuple[str, ...] = ()

    @property
    def table_names(self) -> tuple[str, ...]:
        return tuple(table.name for table in self.tables)

    def table(self, name: str) -> Table:
        for table in self.tables:
            if table.name == name:
                return table
        raise unknown("table", name, self.table_names)
