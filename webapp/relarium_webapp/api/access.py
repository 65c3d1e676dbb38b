"""Who is asking, and how anyone may reach the data."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from relarium.catalogue.tokens import Author, find_author
from relarium.frozen import Frozen
from relarium.records import Connection, Limits
from relarium_webapp.refusals import UnauthorizedError
from relarium_webapp.site import CurrentSite, Site

router = APIRouter()

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_REMEDY = "The site's operator makes one with `relarium token create NAME`."


def _author(site: CurrentSite, bearer: _Bearer) -> Author:
    if bearer is None:
        raise UnauthorizedError(f"This needs a token, as `Authorization: Bearer TOKEN`. {_REMEDY}")
    return identify(site, bearer.credentials)


def identify(site: Site, token: str) -> Author:
    with site.catalogue.connect() as connection:
        author = find_author(connection, token)
    if author is None:
        raise UnauthorizedError(f"The token is unknown here, or revoked. {_REMEDY}")
    return author


CurrentAuthor = Annotated[Author, Depends(_author)]


class Identity(Frozen):
    name: str
    is_learner: bool


@router.get("/token")
def token(author: CurrentAuthor) -> Identity:
    return Identity(name=author.name, is_learner=author.is_learner)


@router.get("/limits")
def limits(site: CurrentSite) -> Limits:
    return site.limits


@router.get("/connection")
def connection(site: CurrentSite) -> Connection:
    return site.guest
