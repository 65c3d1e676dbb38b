"""The two drawings of a schema that migration stores and the site shows."""

from enum import StrEnum

from relarium.records import DIAGRAM


class Detail(StrEnum):
    """Which columns a diagram lists."""

    ALL = "all"
    KEYS = "keys"

    @property
    def file(self) -> str:
        return DIAGRAM if self is Detail.ALL else "schema-keys.svg"
