"""A table's rows on its page, with links along its foreign keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any
from urllib.parse import quote

from markupsafe import Markup

from relarium.schema import ForeignKey, Kind, Schema, Table
from relarium_webapp.datasets import find_schema
from relarium_webapp.memory import remembered
from relarium_webapp.pages import cells
from relarium_webapp.pages.formats import segment
from relarium_webapp.site import Site
from relarium_webapp.sql import expressions
from relarium_webapp.sql.filters import Operator
from relarium_webapp.sql.paging import Source
from relarium_webapp.sql.selection import Selection, filter_parameters
from relarium_webapp.sql.values import Row

_MOST_LINKS_A_ROW = 2
_FEW_ROWS = 10
_Columns = Sequence[Sequence[Any]]


@dataclass(frozen=True)
class _Link:
    """Leads to the rows of a table that equal some of this row's values."""

    form: str
    places: tuple[int, ...]
    label: str

    def around(self, columns: _Columns, labels: Sequence[Any] | None = None) -> list[str]:
        """A key with a NULL refers to nothing."""
        keys = [_quoted(columns[at]) for at in self.places]
        shown = labels or [self.label] * len(keys[0])
        parts = zip(*keys, shown, strict=True)
        if any(None in key for key in keys):
            return [self.form % p if None not in p else str(p[-1]) if labels else "" for p in parts]
        return list(map(self.form.__mod__, parts))


def _quoted(values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(values[0], int):
        return values
    return [None if value is None else quote(str(value)) for value in values]


@dataclass(frozen=True)
class Grid:
    source: Source
    headings: tuple[tuple[str, str, str], ...]
    """Each column's name: as it is, for an address, and for HTML."""
    forms: tuple[str, ...]
    is_text: tuple[bool, ...]
    parents: dict[int, _Link]
    children: tuple[_Link, ...]
    identity: tuple[str, ...]
    itself: _Link
    """To the row alone, where there is room for a link to each child."""

    def head(self, here: str, wanted: Selection) -> Markup:
        unsorted = replace(wanted, sort=None, descending=False)
        start = escape(here + unsorted.address("sort="))
        parts = []
        for name, quoted, label in self.headings:
            state = turn = ""
            if name == wanted.sort:
                state = f' aria-sort="{"descending" if wanted.descending else "ascending"}"'
                turn = "" if wanted.descending else "&amp;desc=1"
            parts.append(f'<th scope="col"{state}><a href="{start}{quoted}{turn}">{label}</a></th>')
        return Markup("".join(parts) + '<th scope="col">Referred to by</th>' * bool(self.children))

    def body(self, rows: Sequence[Row], wanted: Selection) -> Markup:
        if not rows:
            return Markup()
        columns = list(zip(*rows, strict=True))
        shown: list[Sequence[Any]] = [
            cells.text_cells(values) if is_text else cells.plain_cells(values)
            for is_text, values in zip(self.is_text, columns, strict=False)
        ]
        for at, link in self.parents.items():
            shown[at] = link.around(columns, [cell if cell != "" else "''" for cell in shown[at]])
        if self.children:
            fixed = {each.column for each in wanted.filters if each.operator is Operator.EQ}
            has_room = len(self.children) <= _MOST_LINKS_A_ROW or len(rows) <= _FEW_ROWS
            links = self.children if has_room or fixed >= {*self.identity} else [self.itself]
            each = zip(*(link.around(columns) for link in links), strict=True)
            shown.append(list(map(" ".join, each)))
        return cells.join_rows(self.forms, shown)


def referring(schema: Schema, table: Table) -> list[tuple[Table, ForeignKey]]:
    return [
        (child, key)
        for child in schema.tables
        for key in child.foreign_keys
        if key.parent == table.name and {*key.parent_columns} <= {*table.column_names}
    ]


@remembered
def plan_grid(site: Site, root: str, dataset: str, name: str) -> Grid:
    schema = find_schema(site, dataset)
    table = schema.table(name)
    selected = [expressions.brief(column) for column in table.columns]

    def link(own: Sequence[str], target: str, theirs: Sequence[str], label: str = "") -> _Link:
        values = [expressions.spelled(table.column(column)) for column in own]
        selected.extend([value for value in values if value not in selected])
        page = escape(f"{root}/dataset/{segment(dataset)}/table/{segment(target)}?")
        filters = [escape(filter_parameters(column)).replace("%", "%%") + "%s" for column in theirs]
        form = f'<a href="{page.replace("%", "%%")}{"&amp;".join(filters)}">%s</a>'
        return _Link(form, tuple(map(selected.index, values)), escape(label))

    # A column of several keys leads along the narrowest.
    parents = {
        table.column_names.index(column): link(key.columns, key.parent, key.parent_columns)
        for key in sorted(table.foreign_keys, key=lambda key: -len(key.columns))
        if key.parent in schema.table_names
        for column in key.columns
    }
    keys = referring(schema, table)
    names = [child.name for child, _ in keys]
    children = []
    for child, key in keys:
        label = child.name + f" ({', '.join(key.columns)})" * (names.count(child.name) > 1)
        children.append(link(key.parent_columns, child.name, key.columns, label))
    identity = (table.primary_key or keys[0][1].parent_columns) if keys else ()
    itself = link(identity, name, identity, f"{len(keys)} keys…")
    forms = [cells.NUMBER_CELL if c.kind.is_numeric else cells.TEXT_CELL for c in table.columns]
    return Grid(
        source=Source(dataset, table, tuple(selected)),
        headings=tuple((column, quote(column), escape(column)) for column in table.column_names),
        forms=(*forms, *['<td class="refs">%s'] * bool(children)),
        is_text=tuple(column.kind in (Kind.TEXT, Kind.GEOMETRY) for column in table.columns),
        parents=parents,
        children=tuple(children),
        identity=identity,
        itself=itself,
    )
