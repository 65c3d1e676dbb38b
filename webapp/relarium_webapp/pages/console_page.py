"""The page of the SQL console."""

from fastapi import Request, Response
from markupsafe import Markup

from relarium.errors import RelariumError
from relarium.sql.connect import DatabaseError, quote
from relarium_webapp.datasets import find_schema, find_titled
from relarium_webapp.pages import cells
from relarium_webapp.pages.render import render
from relarium_webapp.refusals import TooManyError
from relarium_webapp.site import Site
from relarium_webapp.sql.console import LONGEST_SQL, run_query
from relarium_webapp.sql.formats import is_numeric
from relarium_webapp.sql.session import Result

MOST_SHOWN_ROWS = 1000
_MOST_SHOWN_CELLS = 50_000


def first_rows(table: str) -> str:
    return f"SELECT * FROM {quote(table)} LIMIT 100"


async def console_page(request: Request, site: Site, title: str, sql: str) -> Response:
    """MariaDB's error is an answer like any other. A refusal keeps what the visitor typed."""
    dataset, gateway = find_titled(site, title), request.state.gateway
    schema = find_schema(site, dataset.name)
    result, problem, status, headers = None, None, 200, None
    try:
        if sql.strip():
            most = min(MOST_SHOWN_ROWS, gateway.most_rows)
            result = _fitted(await run_query(gateway, dataset.name, sql, most))
    except DatabaseError:
        raise
    except TooManyError as error:
        problem, status, headers = str(error), 429, {"Retry-After": str(error.seconds_to_wait)}
    except RelariumError as error:
        problem = str(error)
    return render(
        request,
        "console.html",
        status,
        headers,
        dataset=dataset,
        schema=schema,
        sql=sql or (first_rows(schema.tables[0].name) if schema.tables else ""),
        first_rows=first_rows,
        quote=quote,
        is_numeric=is_numeric,
        longest=LONGEST_SQL,
        settings=site.settings,
        problem=problem,
        result=result,
        body=_body(result) if result and result.rows else "",
    )


def _fitted(result: Result) -> Result:
    most = _MOST_SHOWN_CELLS // (len(result.columns) or 1)
    if len(result.rows) <= most:
        return result
    return Result(result.columns, result.types, result.rows[:most], "rows")


def _body(result: Result) -> Markup:
    forms = [cells.NUMBER_CELL if is_numeric(code) else cells.TEXT_CELL for code in result.types]
    return cells.join_rows(forms, map(cells.any_cells, zip(*result.rows, strict=True)))
