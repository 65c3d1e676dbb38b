"""What each column holds. A dataset's file `profile.json` is a `Profile`."""

from relarium.frozen import Frozen

PROFILE = "profile.json"


class Histogram(Frozen):
    """Bins of one width. Dates and times are counted in seconds since 1970."""

    start: float
    width: float
    counts: tuple[int, ...]


class ColumnProfile(Frozen):
    nulls: int
    distinct: int
    is_exact: bool = True
    """False where there are so many distinct values that their number is an estimate."""
    low: str | None = None
    high: str | None = None
    histogram: Histogram | None = None
    top: tuple[tuple[str, int], ...] = ()
    """The most frequent values, with their counts."""


class Profile(Frozen):
    tables: dict[str, dict[str, ColumnProfile]]
