"""The reasons for which the site turns a request down."""

from collections.abc import Mapping
from typing import Any

from relarium.errors import RelariumError


class UnauthorizedError(RelariumError):
    """The request has no valid token."""


class ForbiddenError(RelariumError):
    """The token is valid, but is not the one that this needs."""


class ConflictError(RelariumError):
    """The board has moved on, or closed."""


class TooManyError(RelariumError):
    """The token has made all the entries that it may for now."""

    def __init__(self, message: str, seconds_to_wait: int) -> None:
        super().__init__(message)
        self.seconds_to_wait = seconds_to_wait


def malformed(fault: Mapping[str, Any]) -> RelariumError:
    """One of pydantic's findings, as one line."""
    names = [part for part in fault["loc"] if part not in ("path", "query")]
    return RelariumError(f"Check {names[0] if names else 'the body'}: {fault['msg']}.")
