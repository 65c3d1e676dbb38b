"""Errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class RelariumError(Exception):
    """A mistake or an outage, in one line that names the cause and the remedy."""


class NotFoundError(RelariumError):
    """The named thing does not exist."""


def unknown(what: str, name: str, known: Iterable[str]) -> NotFoundError:
    """The error for a mistyped name, with the nearest names or, failing that, the first few."""
    names = {candidate.lower(): candidate for candidate in sorted(known)}
    if near := get_close_matches(name.lower(), names, n=3):
        hint = f"Did you mean {' or '.join(repr(names[match]) for match in near)}?"
    elif names:
        hint = f"Choose from {first_few(names.values())}."
    else:
        hint = "There are none yet."
    return NotFoundError(f"There is no {what} named {name!r}. {hint}")


def first_few(items: Iterable[str], count: int = 8) -> str:
    listed = list(items)
    more = f" and {len(listed) - count:,} more" if len(listed) > count else ""
    return ", ".join(listed[:count]) + more
