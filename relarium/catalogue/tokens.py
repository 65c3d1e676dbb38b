"""Submission tokens. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from relarium.catalogue.tables import tokens
from relarium.errors import RelariumError

LEARNER = "relarium-learner"


@dataclass(frozen=True)
class Author:
    token_id: int
    name: str
    is_learner: bool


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
