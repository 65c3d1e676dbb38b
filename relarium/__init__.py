"""A relational-learning benchmark repository that anyone can host."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from relarium.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """Every command imports this package, and few need the client."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from relarium.client import Client

    return Client
