"""The routes that read live rows."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError

from relarium.faults import TooLargeError
from relarium_webapp.datasets import find_dataset
from relarium_webapp.refusals import malformed
from relarium_webapp.site import CurrentSite, Site
from relarium_webapp.sql.console import LONGEST_SQL, run_query
from relarium_webapp.sql.formats import as_csv, as_json, fit
from relarium_webapp.sql.listing import list_rows
from relarium_webapp.sql.selection import Selection, documented_parameters

router = APIRouter(prefix="/datasets")

Format = Literal["json", "csv"]
_JSON = "application/json"
_MOST_BODY_BYTES = 16 * LONGEST_SQL


class Statement(BaseModel):
    sql: str = Field(examples=["SELECT 1"])


class Rows(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    cut_cells: list[list[int]] = Field(description="Row and column of each shortened cell.")
    previous: str | None = Field(description="Pass it as `before`.")
    next: str | None = Field(description="Pass it as `after`.")


class Answer(BaseModel):
    columns: list[str]
    rows: list[list[Any]]
    cut: Literal["rows", "bytes"] | None = Field(description="The limit that ended it early.")


_ANSWERS: dict[int | str, dict[str, Any]] = {200: {"model": Answer, "content": {"text/csv": {}}}}
_BODY = {"required": True, "content": {_JSON: {"schema": Statement.model_json_schema()}}}


@router.get(
    "/{name}/tables/{table:path}/rows",
    response_model=Rows,
    openapi_extra={"parameters": documented_parameters()},
)
async def rows(request: Request, site: CurrentSite, name: str, table: str) -> Response:
    wanted = Selection.parse(request.query_params)
    body = await list_rows(site, request.state.gateway, name, table, wanted)
    return Response(body, media_type=_JSON)


@router.get("/{name}/query", responses=_ANSWERS)
async def linked_query(
    request: Request, site: CurrentSite, name: str, sql: str, format: Format = "json"
) -> Response:
    return await _answer(request, site, name, sql, format)


@router.post("/{name}/query", responses=_ANSWERS, openapi_extra={"requestBody": _BODY})
async def query(
    request: Request, site: CurrentSite, name: str, format: Format = "json"
) -> Response:
    return await _answer(request, site, name, await _statement(request), format)


async def _statement(request: Request) -> str:
    """FastAPI would read a body of any size."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BODY_BYTES:
            raise TooLargeError(f"A query may have {LONGEST_SQL:,} characters at most.")
    try:
        return Statement.model_validate_json(body).sql
    except ValidationError as error:
        raise malformed(error.errors()[0]) from None


async def _answer(request: Request, site: Site, name: str, sql: str, form: Format) -> Response:
    gateway = request.state.gateway
    result = await run_query(gateway, find_dataset(site, name).name, sql, gateway.most_rows)
    result, body = fit(result, as_csv if form == "csv" else as_json, gateway.most_bytes)
    headers = {"Relarium-Cut": result.cut} if result.cut else {}
    if form == "json":
        return Response(body, headers=headers, media_type=_JSON)
    file = "query-cut.csv" if result.cut else "query.csv"
    headers["Content-Disposition"] = f'attachment; filename="{file}"'
    return Response(body, headers=headers, media_type="text/csv")
