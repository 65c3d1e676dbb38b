"""The pages that show live rows."""

from fastapi import APIRouter, Request, Response

from relarium_webapp.pages.console_page import console_page
from relarium_webapp.pages.table_page import table_page
from relarium_webapp.site import CurrentSite
from relarium_webapp.sql.selection import Selection

router = APIRouter(include_in_schema=False)


@router.get("/dataset/{name}/table/{table:path}")
async def table(request: Request, site: CurrentSite, name: str, table: str) -> Response:
    return await table_page(request, site, name, table, Selection.parse(request.query_params))


@router.get("/dataset/{name}/query")
async def console(request: Request, site: CurrentSite, name: str, sql: str = "") -> Response:
    return await console_page(request, site, name, sql)
