"""Which rows of a table an address asks for."""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Self
from urllib.parse import quote

from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import QueryParams

from relarium.errors import RelariumError
from relarium_webapp.refusals import malformed
from relarium_webapp.sql.filters import Filter, Operator

SIZE = 100
_REPEATED = ("column", "op", "value")


class _Parameters(BaseModel):
    size: int = Field(SIZE, ge=1, le=1000, description="Most rows of a page.")
    sort: str = Field("", description="Column to sort by.")
    desc: bool = Field(False, description="Sort downwards.")
    after: str = Field("", description="A page's `next`.")
    before: str = Field("", description="A page's `previous`.")
    last: bool = Field(False, description="Go to the last page.")
    column: list[str] = Field(max_length=32, description="Column of each filter.")
    op: list[Operator] = Field(description="Operator of each filter.")
    value: list[str] = Field(description="Value of each filter.")


def documented_parameters() -> list[dict[str, Any]]:
    """For OpenAPI. FastAPI would take longer over nine parameters than MariaDB over the rows."""
    fields = _Parameters.model_json_schema()["properties"]
    fields["op"]["items"] = {"type": "string", "enum": list(Operator)}
    return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]


@dataclass(frozen=True)
class Selection:
    size: int = SIZE
    sort: str | None = None
    descending: bool = False
    filters: tuple[Filter, ...] = ()
    after: str = ""
    before: str = ""
    last: bool = False

    @classmethod
    def parse(cls, query: QueryParams) -> Self:
        # A flag counts without a value, too.
        flags = {name: True for name in ("desc", "last") if query.get(name) == ""}
        lists = {name: query.getlist(name) for name in _REPEATED}
        try:
            given = _Parameters.model_validate({**query, **flags, **lists})
        except ValidationError as error:
            raise malformed(error.errors()[0]) from None
        if len(given.column) != len(given.op) or len(given.value) > len(given.op):
            raise RelariumError("Give each filter a column, an op and a value.")
        if bool(given.after) + bool(given.before) + given.last > 1:
            raise RelariumError("Give only one of after, before and last.")
        filters = tuple(
            Filter(column, Operator(operator), value)
            for column, operator, value in zip_longest(*lists.values(), fillvalue="")
            if column  # The form always sends its blank line.
        )
        place = given.after, given.before, given.last
        return cls(given.size, given.sort or None, given.desc, filters, *place)

    def address(self, *more: str) -> str:
        """The query string of the first page, with `more` parameters."""
        parts = [filter_parameters(f.column, f.operator) + quote(f.value) for f in self.filters]
        parts += [f"sort={quote(self.sort)}"] if self.sort else []
        parts += ["desc=1"] * self.descending + [f"size={self.size}"] * (self.size != SIZE)
        return "?" + "&".join([*parts, *more])


def filter_parameters(column: str, operator: Operator = Operator.EQ) -> str:
    """A filter in a query string, up to its value."""
    return f"column={quote(column)}&op={operator}&value="
