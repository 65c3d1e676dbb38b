"""The page of one table."""

from dataclasses import replace

from fastapi import Request, Response
from markupsafe import Markup

from relarium.catalogue.tables import LISTINGS
from relarium.errors import RelariumError
from relarium.schema import Table
from relarium.sql.connect import DatabaseError
from relarium_webapp.datasets import find_dataset, find_profile, find_schema, find_titled
from relarium_webapp.pages.console_page import first_rows
from relarium_webapp.pages.formats import segment
from relarium_webapp.pages.grid import plan_grid, referring
from relarium_webapp.pages.render import render
from relarium_webapp.pages.sparks import spark
from relarium_webapp.refusals import TooManyError
from relarium_webapp.site import Site
from relarium_webapp.sql.filters import Operator
from relarium_webapp.sql.paging import Page, read_page
from relarium_webapp.sql.selection import Selection

_WORDS = {
    Operator.EQ: "=",
    Operator.NE: "≠",
    Operator.LT: "<",
    Operator.LE: "≤",
    Operator.GT: ">",
    Operator.GE: "≥",
    Operator.CONTAINS: "contains",
    Operator.NULL: "is NULL",
    Operator.NOT_NULL: "is not NULL",
}
_BETWEEN_PARTS = "<!-- part -->"


async def table_page(
    request: Request, site: Site, title: str, name: str, wanted: Selection
) -> Response:
    root, dataset = request.base_url.path.rstrip("/"), find_titled(site, title).name
    grid = plan_grid(site, root, dataset, name)
    opening, fields, profiles, closing = site.memory.recall(
        (table_page, root, dataset, name),
        site.revisions.of(LISTINGS),
        lambda: _lasting_parts(request, site, dataset, grid.source.table),
    )
    try:
        page, problem = await read_page(request.state.gateway, grid.source, wanted), None
    except (DatabaseError, TooManyError):
        raise
    except RelariumError as error:
        page, problem = Page((), None, None), str(error)
    here = f"{root}/dataset/{segment(dataset)}/table/{segment(name)}"
    middle = render(
        request,
        "table_rows.html",
        wanted=wanted,
        page=page,
        problem=problem,
        words=_WORDS,
        here=here,
        first=here + wanted.address(),
        onward=here + wanted.address(""),
        without=[
            here + replace(wanted, filters=wanted.filters[:at] + wanted.filters[at + 1 :]).address()
            for at in range(len(wanted.filters))
        ],
        fields=fields,
        head=grid.head(here, wanted),
        profiles=profiles,
        body=grid.body(page.rows, wanted),
    )
    whole = b"".join((opening, middle.body, closing))
    return Response(whole, 422 if problem else 200, media_type="text/html")


def _lasting_parts(
    request: Request, site: Site, dataset: str, table: Table
) -> tuple[bytes, Markup, Markup, bytes]:
    """What is the same on every page of a table."""
    schema, profiles = find_schema(site, dataset), find_profile(site, dataset).tables[table.name]
    page = render(
        request,
        "table.html",
        dataset=find_dataset(site, dataset),
        schema=schema,
        table=table,
        children=referring(schema, table),
        sparks={c.name: spark(profiles[c.name], c.kind, table.rows or 1) for c in table.columns},
        words=_WORDS,
        sql=first_rows(table.name),
        part=Markup(_BETWEEN_PARTS),
    )
    opening, fields, charts, closing = bytes(page.body).decode().split(_BETWEEN_PARTS)
    return opening.encode(), Markup(fields), Markup(" ".join(charts.split())), closing.encode()
