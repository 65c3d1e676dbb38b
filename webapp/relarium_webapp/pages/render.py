"""Fills in templates. Every value is escaped, and a misspelt one is an error."""

from collections.abc import Mapping

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from relarium.legible import legible, percent
from relarium.metrics import LABELS, LOWER_IS_BETTER
from relarium_webapp.api import PREFIX
from relarium_webapp.pages import formats, snippets
from relarium_webapp.pages.residuals import residual_plot
from relarium_webapp.published.selection import published_for

_templates = Environment(
    loader=PackageLoader("relarium_webapp"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(
    number=formats.count, size=formats.size, score=formats.score, segment=formats.segment
)
_templates.filters.update(legible=legible, percent=percent)
_templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
_templates.globals.update(snippets=snippets, labels=LABELS, lower_is_better=LOWER_IS_BETTER)
_templates.globals.update(published_for=published_for, residual_plot=residual_plot)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(
    request: Request,
    template: str,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    **values: object,
) -> HTMLResponse:
    base = request.base_url
    root = base.path.rstrip("/")
    addresses = {"root": root, "api": root + PREFIX, "public_api": str(base).rstrip("/") + PREFIX}
    values = {"limits": request.state.site.limits, **values}
    return HTMLResponse(
        _templates.get_template(template).render(addresses, **values), status, headers
    )
