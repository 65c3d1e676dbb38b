"""A column's profile, laid out as a small chart."""

from dataclasses import dataclass

from relarium.profile import ColumnProfile
from relarium.schema import Kind

WIDTH, HEIGHT = 96, 30
_BARS = 3
_LONGEST_LABEL = 18


@dataclass(frozen=True)
class Bar:
    label: str
    share: str
    width: float


@dataclass(frozen=True)
class Spark:
    profile: ColumnProfile
    null_share: str
    histogram: str | None
    """An SVG path."""
    bars: tuple[Bar, ...]
    ends: tuple[str, ...]
    """The least and the greatest value, in short."""


def spark(profile: ColumnProfile, kind: Kind, rows: int) -> Spark:
    path = _path(profile.histogram.counts) if profile.histogram else None
    # Where no value repeats, none is the most frequent.
    top = profile.top[:_BARS] if profile.top and profile.top[0][1] > 1 else ()
    bars = tuple(Bar(_short(text), _share(n, rows), round(100 * n / rows, 1)) for text, n in top)
    return Spark(profile, _share(profile.nulls, rows), path, bars, _ends(profile, kind))


def _ends(profile: ColumnProfile, kind: Kind) -> tuple[str, ...]:
    ends = [end for end in (profile.low, profile.high) if end is not None]
    if kind is Kind.DATETIME:
        return tuple(end.partition(" ")[0] for end in ends)
    return tuple(_short(end, 10 if kind is Kind.TEXT else _LONGEST_LABEL) for end in ends)


def _path(counts: tuple[int, ...]) -> str:
    step, most = WIDTH / len(counts), max(counts)
    return "".join(
        f"M{at * step:.1f} {HEIGHT}v-{max(1, HEIGHT * count / most):.1f}h{step * 0.85:.1f}V{HEIGHT}"
        for at, count in enumerate(counts)
        if count
    )


def _share(count: int, rows: int) -> str:
    percent = 100 * count / rows
    return "<1%" if 0 < percent < 1 else ">99%" if 99 < percent < 100 else f"{percent:.0f}%"


def _short(text: str, longest: int = _LONGEST_LABEL) -> str:
    return (text or "''") if len(text) <= longest else f"{text[: longest - 1]}…"
