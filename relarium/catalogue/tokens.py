"""Submission tokens. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, insert, select, update

from relarium.catalogue.tables import JOBS, entries, revise, tokens
from relarium.errors import RelariumError, unknown

LEARNER = "relarium-learner"


@dataclass(frozen=True)
class Author:
    token_id: int
    name: str
    is_learner: bool


@dataclass(frozen=True)
class Token:
    id: int
    name: str
    is_learner: bool
    created_at: datetime
    revoked_at: datetime | None
    entries: int


def new_secret() -> str:
    return secrets.token_hex(24)


def create_token(connection: Connection, name: str) -> str:
    name = name.strip()
    if not (0 < len(name) <= 64 and name.isprintable()):
        raise RelariumError("A token's name is 1 to 64 printable characters, shown as the author.")
    if name.lower() == LEARNER:
        raise RelariumError(f"{LEARNER} is the name of the site's own learner. Choose another.")
    token = new_secret()
    _store(connection, name, token, is_learner=False)
    return token


def admit_learner(connection: Connection, token: str) -> None:
    _store(connection, LEARNER, token, is_learner=True)


def find_author(connection: Connection, token: str) -> Author | None:
    row = connection.execute(
        select(tokens.c.id, tokens.c.name, tokens.c.is_learner).where(
            tokens.c.sha256 == _digest(token), tokens.c.revoked_at.is_(None)
        )
    ).first()
    return Author(*row) if row else None


def list_tokens(connection: Connection) -> list[Token]:
    made = select(func.count()).where(entries.c.token_id == tokens.c.id).scalar_subquery()
    facts = tokens.c["id", "name", "is_learner", "created_at", "revoked_at"]
    rows = connection.execute(select(*facts, made.label("entries")).order_by(tokens.c.id))
    return [Token(**row) for row in rows.mappings()]


def revoke_token(connection: Connection, which: str) -> Token:
    """`which` is a name or a number. The token's entries stay, and a second call does nothing."""
    listed = list_tokens(connection)
    meant = [token for token in listed if which in (token.name, str(token.id), f"#{token.id}")]
    if not meant:
        raise unknown("token", which, (token.name for token in listed))
    token, *others = [token for token in meant if token.revoked_at is None] or meant[:1]
    if others:
        numbers = " or ".join(f"'#{each.id}'" for each in (token, *others))
        raise RelariumError(f"{which!r} may mean several tokens. Name one as {numbers}.")
    if token.is_learner:
        raise RelariumError(
            f"{LEARNER} is the site's own learner. To stop it, use `relarium up --no-learner`."
        )
    standing = update(tokens).where(tokens.c.id == token.id, tokens.c.revoked_at.is_(None))
    connection.execute(revise(JOBS))  # Its jobs leave the pages.
    connection.execute(standing.values(revoked_at=func.utc_timestamp()))
    return token


def _store(connection: Connection, name: str, token: str, is_learner: bool) -> None:
    connection.execute(
        insert(tokens)
        .prefix_with("IGNORE")
        .values(
            name=name, sha256=_digest(token), is_learner=is_learner, created_at=func.utc_timestamp()
        )
    )


def _digest(token: str) -> str:
    # A token is 192 random bits, so a fast hash is enough.
    return hashlib.sha256(token.encode()).hexdigest()
