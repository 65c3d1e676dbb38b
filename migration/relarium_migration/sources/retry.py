"""Patience with a network that drops."""

import time
from collections.abc import Callable
from typing import TypeVar

from relarium.errors import RelariumError

PAUSES = (0.2, 0.5, 1, 2, 4, 8, 15)

T = TypeVar("T")


def retried(attempt: Callable[[], T], passing: type[Exception], remedy: str) -> T:
    """Try again while `attempt` raises `passing`, for about half a minute."""
    for pause in PAUSES:
        try:
            return attempt()
        except passing:
            time.sleep(pause)
    try:
        return attempt()
    except passing as error:
        raise RelariumError(f"{str(error).rstrip('.')}. {remedy}") from None
