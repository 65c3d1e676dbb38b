"""The pages that tell about the site."""

import shlex
from importlib.metadata import version

from fastapi import APIRouter, Request, Response

from relarium.errors import unknown
from relarium.home import shipped
from relarium_webapp.finding.absent import CTU_SERVER
from relarium_webapp.manual.shelf import PICTURES, Manual
from relarium_webapp.pages.render import render
from relarium_webapp.site import CurrentSite

router = APIRouter(include_in_schema=False)


@router.get("/about")
def about(request: Request, site: CurrentSite) -> Response:
    return render(request, "about.html", guest=site.guest, version=version("relarium"))


@router.get("/contribute")
def contribute(request: Request) -> Response:
    address = shlex.quote(str(request.base_url).rstrip("/"))
    return render(request, "contribute.html", address=address, ctu_server=CTU_SERVER)


@router.get("/docs")
def contents(request: Request) -> Response:
    return render(request, "manual.html", articles=_manual(request).articles())


@router.get("/docs/{name:path}")
def page(request: Request, name: str) -> Response:
    manual = _manual(request)
    if name.endswith(tuple(PICTURES)):
        content, media_type = manual.picture(name)
        return Response(content, media_type=media_type)
    articles, name = manual.articles(), name.rstrip("/").removesuffix(".md")
    if not name:
        return contents(request)
    if name not in articles:
        raise unknown("page of the manual", name, articles)
    return render(request, "article.html", articles=articles, name=name)


def _manual(request: Request) -> Manual:
    return Manual(shipped("docs"), f"{request.base_url.path}docs", request.app.openapi())
