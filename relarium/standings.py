"""What the API says about a board."""

from relarium.frozen import Frozen
from relarium.records import Entry


class Board(Frozen):
    name: str
    version: str
    metric: str
    entries: tuple[Entry, ...]
    """Ranked entries, best first, then the others."""
