"""The shape of a graph: all that a network needs to know in order to be built."""

from dataclasses import dataclass

MISSING, RARE = 0, 1
"""The codes of NULL, and of a value that has no category of its own."""
MOST_ITEMS = 16
"""Of one multi-valued cell."""


@dataclass(frozen=True)
class Shape:
    """What a row of a table consists of, in the order of its embedded columns."""

    name: str
    numbers: int = 0
    categories: tuple[int, ...] = ()
    """The number of codes of each column."""
    bags: tuple[int, ...] = ()
    """The same, of each multi-valued column."""
    times: tuple[tuple[float, float], ...] = ()
    """The mean and the deviation of each column, in days."""
    texts: int = 0
    text_channels: int = 0
    degrees: int = 0

    @property
    def attributes(self) -> int:
        return self.numbers + len(self.categories) + len(self.bags) + len(self.times) + self.texts

    @property
    def has_structure(self) -> bool:
        """Whether a row has a column for its degrees. A table of keys alone always has one."""
        return self.degrees > 0 or not self.attributes

    @property
    def columns(self) -> int:
        return self.attributes + self.has_structure


@dataclass(frozen=True)
class Link:
    """One direction of a foreign key. Messages flow from the sender's rows to the receiver's."""

    name: str
    """`TABLE.COLUMN` brings a parent its children, and `TABLE.COLUMN:parent` the reverse."""
    sender: int
    receiver: int
    is_single: bool
    """No row receives from more than one row."""
    degree: tuple[float, float] | None = None
    """If a row is told its number of senders: the mean and the deviation of `log1p` of that."""


@dataclass(frozen=True)
class Layout:
    """Tables and links go by their positions here, since SQL allows names that torch refuses."""

    shapes: tuple[Shape, ...]
    links: tuple[Link, ...]
    """In the order of their receivers."""
    target: int

    def within(self, hops: int) -> list[int]:
        """The tables whose rows can reach a target row in that many hops."""
        reached = {self.target}
        for _ in range(hops):
            reached |= {link.sender for link in self.links if link.receiver in reached}
        return sorted(reached)
